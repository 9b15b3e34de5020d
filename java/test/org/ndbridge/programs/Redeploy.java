package org.ndbridge.programs;

import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;

/**
 * Uses the engine from one class loader after another, as a redeploy does. It has no DJL itself.
 */
public final class Redeploy {

    private Redeploy() {}

    /** Takes the jars of the application. */
    public static void main(String[] args) throws Exception {
        URL[] urls = new URL[args.length];
        for (int i = 0; i < args.length; i++) {
            urls[i] = Path.of(args[i]).toUri().toURL();
        }
        for (int round = 0; round < 3; round++) {
            WeakReference<ClassLoader> loader = deploy(urls);
            for (int i = 0; i < 100 && loader.get() != null; i++) {
                System.gc();
                Thread.sleep(50);
            }
            System.out.println(loader.get() == null ? "collected" : "still held");
        }
    }

    private static WeakReference<ClassLoader> deploy(URL[] urls) throws Exception {
        try (URLClassLoader loader =
                new URLClassLoader(urls, ClassLoader.getPlatformClassLoader())) {
            Class<?> program = loader.loadClass("org.ndbridge.internal.RoundTrip");
            Runnable run =
                    () -> {
                        try {
                            program.getMethod("main", String[].class).invoke(null, (Object) null);
                        } catch (ReflectiveOperationException e) {
                            throw new IllegalStateException(e);
                        }
                    };
            Thread thread = new Thread(run);
            thread.setContextClassLoader(loader);
            thread.start();
            thread.join();
            return new WeakReference<>(loader);
        }
    }
}
