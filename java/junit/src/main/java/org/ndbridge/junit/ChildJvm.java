package org.ndbridge.junit;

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
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/** Starts a JVM like this one for one task, and waits for it. */
final class ChildJvm {

    /** Options that claim a port, which two JVMs cannot share. */
    private static final Pattern UNSHARED =
            Pattern.compile("-agentlib:jdwp|-Xrunjdwp|-Dcom.sun.management.jmxremote");

    /** Has ndbridge's Python, if it is running, write its stacks after the JVM's crash log. */
    private static final String ON_ERROR =
            "-XX:OnError=test -f \"$NDBRIDGE_STACKS\" && kill -USR1 %p && sleep 0.5";

    private static final int GRACE_SECONDS = 5;

    /** Without these, DJL and the libraries that engines start report their use. */
    private static final Map<String, String> NO_TRACKING =
            Map.of(
                    "OPT_OUT_TRACKING", "true",
                    "ORT_DISABLE_TELEMETRY", "1",
                    "HF_HUB_DISABLE_TELEMETRY", "1");

    /** More options for the JVM. */
    final List<String> options = new ArrayList<>();

    /** More entries for the end of its class path. */
    final List<String> libraries = new ArrayList<>();

    /** More variables for its environment. */
    final Map<String, String> environment = new HashMap<>();

    private final ClassLoader loader;
    private final Scratch scratch;

    ChildJvm(ClassLoader loader, Scratch scratch) {
        this.loader = loader;
        this.scratch = scratch;
    }

    /**
     * Has {@code main} pass the task to {@link Child#serve}. The ending needs the scratch folder.
     */
    Ending run(Class<?> main, String task, int seconds, boolean guard)
            throws IOException, InterruptedException, URISyntaxException {
        if (seconds <= 0) {
            throw new IllegalArgumentException("A timeout is positive, not " + seconds);
        }
        long deadline = System.currentTimeMillis() + TimeUnit.SECONDS.toMillis(seconds);
        writeProperties(task, deadline);
        ProcessBuilder builder =
                new ProcessBuilder(command(main, guard))
                        .redirectErrorStream(true)
                        .redirectOutput(scratch.path(Item.OUTPUT).toFile());
        Map<String, String> variables = builder.environment();
        // Their options are among this JVM's own, which the command repeats.
        variables.keySet().removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS"));
        NO_TRACKING.forEach(variables::putIfAbsent);
        variables.putAll(environment);
        variables.put("PYTHONUNBUFFERED", "1");
        variables.merge("NDBRIDGE_IMPORTS", "ndbridge.testing._stacks", (a, b) -> b + ',' + a);
        variables.put("NDBRIDGE_STACKS", scratch.path(Item.PYTHON_STACKS).toString());
        variables.put("NDBRIDGE_STACKS_AT", Long.toString(deadline));
        variables.put("NDBRIDGE_FRAMES", scratch.path(Item.ABORT_FRAMES).toString());
        if (guard) {
            variables.put("NDBRIDGE_GUARD", "1");
        }
        Process process = builder.start();
        boolean hung;
        try {
            process.getOutputStream().close();
            hung = !process.waitFor(seconds, TimeUnit.SECONDS);
            process.waitFor(GRACE_SECONDS, TimeUnit.SECONDS); // To write its stacks.
        } finally {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly().waitFor();
        }
        hung |= scratch.has(Item.JAVA_STACKS) && !scratch.has(Item.CRASH_LOG);
        return new Ending(process.exitValue(), hung, scratch);
    }

    /** Surefire sets some properties without an option, so all of them are handed down. */
    private void writeProperties(String task, long deadline) throws IOException {
        Properties properties = new Properties();
        for (String name : System.getProperties().stringPropertyNames()) {
            properties.setProperty(name, System.getProperty(name, ""));
        }
        properties.setProperty(Child.TASK, task);
        properties.setProperty(Child.DEADLINE, Long.toString(deadline));
        try (OutputStream out = Files.newOutputStream(scratch.path(Item.PROPERTIES))) {
            properties.store(out, null);
        }
    }

    private List<String> command(Class<?> main, boolean guard)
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
        Optional<Path> agent = Agent.unpack(scratch.folder);
        agent.ifPresent(library -> command.add("-agentpath:" + library));
        if (guard && agent.isEmpty()) {
            System.err.println(
                    "The kit's native library cannot run here, so direct buffers are guarded only"
                            + " once ndbridge has started.");
        }
        command.addAll(options);
        // A class path may be longer than a command line can be.
        String quoted = classPath().replace("\\", "\\\\").replace("\"", "\\\"");
        Charset charset = Charset.forName(System.getProperty("sun.jnu.encoding"));
        Files.writeString(scratch.path(Item.CLASS_PATH), "-cp \"" + quoted + '"', charset);
        command.add("@" + scratch.path(Item.CLASS_PATH));
        command.add(main.getName());
        command.add(scratch.folder.toString());
        return command;
    }

    private String classPath() throws URISyntaxException {
        List<String> entries = new ArrayList<>();
        for (ClassLoader next = loader; next != null; next = next.getParent()) {
            if (next instanceof URLClassLoader) {
                for (URL url : ((URLClassLoader) next).getURLs()) {
                    entries.add(Path.of(url.toURI()).toString());
                }
            }
        }
        entries.add(System.getProperty("java.class.path"));
        entries.addAll(libraries);
        return String.join(File.pathSeparator, entries);
    }
}
