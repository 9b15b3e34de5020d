package org.ndbridge.junit;

import org.junit.platform.launcher.Launcher;
import org.ndbridge.junit.Scratch.Item;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/** Starts a JVM like this one for one test, and waits for it. */
final class ChildJvm {

    /** Options that claim a port, which two JVMs cannot share. */
    private static final Pattern UNSHARED =
            Pattern.compile("-agentlib:jdwp|-Xrunjdwp|-Dcom.sun.management.jmxremote");

    /** Has ndbridge's Python, if it is running, write its stacks after the JVM's crash log. */
    private static final String ON_ERROR =
            "-XX:OnError=test -f \"$NDBRIDGE_STACKS\" && kill -USR1 %p && sleep 0.5";

    private static final int GRACE_SECONDS = 5;

    private ChildJvm() {}

    static Ending run(String testId, ClassLoader loader, FreshJvm options, Scratch scratch)
            throws IOException, InterruptedException, URISyntaxException {
        if (options.timeout() <= 0) {
            throw new IllegalArgumentException("A timeout is positive, not " + options.timeout());
        }
        long deadline = System.currentTimeMillis() + TimeUnit.SECONDS.toMillis(options.timeout());
        writeProperties(testId, deadline, scratch);
        ProcessBuilder builder =
                new ProcessBuilder(command(loader, options, scratch))
                        .redirectErrorStream(true)
                        .redirectOutput(scratch.path(Item.OUTPUT).toFile());
        Map<String, String> variables = builder.environment();
        // Their options are among this JVM's own, which the command repeats.
        variables.keySet().removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"));
        variables.putIfAbsent("OPT_OUT_TRACKING", "true");
        variables.put("PYTHONUNBUFFERED", "1");
        variables.merge("NDBRIDGE_IMPORTS", "ndbridge.testing._stacks", (a, b) -> b + ',' + a);
        variables.put("NDBRIDGE_STACKS", scratch.path(Item.PYTHON_STACKS).toString());
        variables.put("NDBRIDGE_STACKS_AT", Long.toString(deadline));
        if (options.guard()) {
            variables.put("NDBRIDGE_GUARD", "1");
        }
        Process process = builder.start();
        boolean hung;
        try {
            process.getOutputStream().close();
            hung = !process.waitFor(options.timeout(), TimeUnit.SECONDS);
            process.waitFor(GRACE_SECONDS, TimeUnit.SECONDS); // To write its stacks.
        } finally {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly().waitFor();
        }
        hung |= scratch.has(Item.JAVA_STACKS) && !scratch.has(Item.CRASH_LOG);
        return new Ending(process.exitValue(), hung, scratch);
    }

    /** Surefire sets some properties without an option, so all of them are handed down. */
    private static void writeProperties(String testId, long deadline, Scratch scratch)
            throws IOException {
        Properties properties = new Properties();
        for (String name : System.getProperties().stringPropertyNames()) {
            properties.setProperty(name, System.getProperty(name, ""));
        }
        properties.setProperty(ChildMain.TEST_ID, testId);
        properties.setProperty(ChildMain.DEADLINE, Long.toString(deadline));
        try (OutputStream out = Files.newOutputStream(scratch.path(Item.PROPERTIES))) {
            properties.store(out, null);
        }
    }

    private static List<String> command(ClassLoader loader, FreshJvm options, Scratch scratch)
            throws IOException, URISyntaxException {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        for (String option : ManagementFactory.getRuntimeMXBean().getInputArguments()) {
            if (!UNSHARED.matcher(option).lookingAt()) {
                command.add(option);
            }
        }
        command.add("-XX:ErrorFile=" + scratch.path(Item.CRASH_LOG));
        command.add("-XX:-CreateCoredumpOnCrash");
        if (File.separatorChar == '/') {
            command.add(ON_ERROR);
        }
        command.addAll(List.of(options.jvmArgs()));
        // A class path may be longer than a command line can be.
        String quoted = classPath(loader).replace("\\", "\\\\").replace("\"", "\\\"");
        Charset charset = Charset.forName(System.getProperty("sun.jnu.encoding"));
        Files.writeString(scratch.path(Item.CLASS_PATH), "-cp \"" + quoted + '"', charset);
        command.add("@" + scratch.path(Item.CLASS_PATH));
        command.add(ChildMain.class.getName());
        command.add(scratch.folder.toString());
        return command;
    }

    private static String classPath(ClassLoader loader) throws URISyntaxException {
        List<String> entries = new ArrayList<>();
        for (ClassLoader next = loader; next != null; next = next.getParent()) {
            if (next instanceof URLClassLoader) {
                for (URL url : ((URLClassLoader) next).getURLs()) {
                    entries.add(Path.of(url.toURI()).toString());
                }
            }
        }
        entries.add(System.getProperty("java.class.path"));
        // Surefire brings the launcher itself, and leaves it out of that property.
        URL launcher = Launcher.class.getProtectionDomain().getCodeSource().getLocation();
        entries.add(Path.of(launcher.toURI()).toString());
        return String.join(File.pathSeparator, entries);
    }
}
