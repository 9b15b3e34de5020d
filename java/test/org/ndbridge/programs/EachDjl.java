package org.ndbridge.programs;

import java.io.File;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.jar.JarFile;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;

/**
 * Runs {@link OldProgram} on several versions of DJL, each in a class loader of its own. It also
 * prints whatever in the engine's jar would not link there, on a path that the program misses.
 */
public final class EachDjl {

    private static final Pattern REFERENCE =
            Pattern.compile(
                    "= (?:InterfaceMethod|Method|Field)ref .*// "
                            + "((?:ai/djl|org/ndbridge/internal)/[^.]+)\\.\"?([^\":]+)\"?:(\\S+)");

    private EachDjl() {}

    /** Takes DJL's jars, the engine's jar, the rest of the class path, and the program's own. */
    public static void main(String[] args) throws Exception {
        List<String> classes = classesOf(args[1]);
        List<String> options = new ArrayList<>(List.of("-v", "-p", "-cp", args[1]));
        options.addAll(classes);
        StringWriter listing = new StringWriter();
        PrintWriter out = new PrintWriter(listing);
        ToolProvider.findFirst("javap").orElseThrow().run(out, out, options.toArray(new String[0]));
        for (String djl : args[0].split(File.pathSeparator)) {
            ClassLoader loader = loader(String.join(File.pathSeparator, djl, args[1], args[2]));
            Thread.currentThread().setContextClassLoader(loader);
            System.out.print(Path.of(djl).getFileName() + " ");
            try {
                loader.loadClass(EachDjl.class.getPackageName() + ".OldProgram")
                        .getMethod("main", String[].class)
                        .invoke(null, (Object) Arrays.copyOfRange(args, 3, args.length));
                unresolved(listing.toString(), loader).forEach(System.out::println);
                unimplemented(classes, loader).forEach(System.out::println);
            } catch (InvocationTargetException e) {
                System.out.println(e.getCause());
                e.printStackTrace();
            }
        }
    }

    private static List<String> classesOf(String path) throws Exception {
        try (JarFile jar = new JarFile(path)) {
            return jar.stream()
                    .map(entry -> entry.getName().replace('/', '.'))
                    .filter(name -> name.endsWith(".class"))
                    .map(name -> name.replaceFirst(".class$", ""))
                    .collect(Collectors.toList());
        }
    }

    private static ClassLoader loader(String path) throws Exception {
        List<URL> urls = new ArrayList<>();
        for (String entry : path.split(File.pathSeparator)) {
            urls.add(Path.of(entry).toUri().toURL());
        }
        return new URLClassLoader(urls.toArray(new URL[0]), ClassLoader.getPlatformClassLoader());
    }

    private static Set<String> unresolved(String listing, ClassLoader loader) throws Exception {
        Set<String> missing = new TreeSet<>();
        for (Matcher found = REFERENCE.matcher(listing); found.find(); ) {
            Class<?> owner = Class.forName(found.group(1).replace('/', '.'), false, loader);
            if (!has(owner, found.group(2), found.group(3))
                    && !has(Object.class, found.group(2), found.group(3))) {
                missing.add("unresolved: " + owner.getName() + "." + found.group(2));
            }
        }
        return missing;
    }

    private static boolean has(Class<?> type, String name, String descriptor) {
        if (type == null) {
            return false;
        }
        if ("<init>".equals(name)) {
            return Arrays.stream(type.getDeclaredConstructors())
                    .map(Constructor::getParameterTypes)
                    .anyMatch(parameters -> describe(void.class, parameters).equals(descriptor));
        }
        for (Method method : type.getDeclaredMethods()) {
            if (method.getName().equals(name)
                    && describe(method.getReturnType(), method.getParameterTypes())
                            .equals(descriptor)) {
                return true;
            }
        }
        boolean isField = !descriptor.startsWith("(");
        return isField
                        && Arrays.stream(type.getDeclaredFields())
                                .anyMatch(f -> f.getName().equals(name))
                || has(type.getSuperclass(), name, descriptor)
                || Arrays.stream(type.getInterfaces()).anyMatch(i -> has(i, name, descriptor));
    }

    private static String describe(Class<?> result, Class<?>[] parameters) {
        return MethodType.methodType(result, parameters).toMethodDescriptorString();
    }

    private static Set<String> unimplemented(List<String> classes, ClassLoader loader)
            throws Exception {
        Set<String> missing = new TreeSet<>();
        for (String name : classes) {
            Class<?> type = Class.forName(name, false, loader);
            for (Method method : type.getMethods()) {
                if (Modifier.isAbstract(method.getModifiers())
                        && !Modifier.isAbstract(type.getModifiers())) {
                    missing.add("unimplemented: " + name + "." + method.getName());
                }
            }
        }
        return missing;
    }
}
