package org.ndbridge.junit;

import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.junit.platform.launcher.Launcher;

import java.lang.reflect.Method;
import java.net.URL;
import java.nio.file.Path;
import java.util.List;

/** Sends each test that has {@link FreshJvm} to a child JVM, and lets it run once it is there. */
final class FreshJvmInterceptor implements InvocationInterceptor {

    /** Tells whether this JVM leaves the test to a child. */
    static boolean runsElsewhere(ExtensionContext context) {
        return context.getTestMethod().isPresent()
                && NDBridgeExtension.find(context, FreshJvm.class).isPresent()
                && !ChildMain.isRunning(context.getUniqueId());
    }

    @Override
    public void interceptBeforeEachMethod(
            Invocation<Void> call,
            ReflectiveInvocationContext<Method> method,
            ExtensionContext context)
            throws Throwable {
        if (runsElsewhere(context)) {
            call.skip();
        } else {
            call.proceed();
        }
    }

    @Override
    public void interceptAfterEachMethod(
            Invocation<Void> call,
            ReflectiveInvocationContext<Method> method,
            ExtensionContext context)
            throws Throwable {
        interceptBeforeEachMethod(call, method, context);
    }

    @Override
    public void interceptTestMethod(
            Invocation<Void> call,
            ReflectiveInvocationContext<Method> method,
            ExtensionContext context)
            throws Throwable {
        run(call, context);
    }

    @Override
    public void interceptTestTemplateMethod(
            Invocation<Void> call,
            ReflectiveInvocationContext<Method> method,
            ExtensionContext context)
            throws Throwable {
        run(call, context);
    }

    /** A factory's tests run together in one child, which leaves none for this JVM. */
    @Override
    @SuppressWarnings("unchecked")
    public <T> T interceptTestFactoryMethod(
            Invocation<T> call,
            ReflectiveInvocationContext<Method> method,
            ExtensionContext context)
            throws Throwable {
        T tests = run(call, context);
        return runsElsewhere(context) ? (T) List.of() : tests;
    }

    private static <T> T run(Invocation<T> call, ExtensionContext context) throws Throwable {
        if (!runsElsewhere(context)) {
            Child.noteStarted();
            return call.proceed();
        }
        call.skip();
        FreshJvm options = NDBridgeExtension.find(context, FreshJvm.class).orElseThrow();
        try (Scratch scratch = Scratch.create()) {
            ChildJvm jvm = new ChildJvm(context.getRequiredTestClass().getClassLoader(), scratch);
            jvm.options.addAll(List.of(options.jvmArgs()));
            // Surefire brings the launcher itself, and leaves it out of java.class.path.
            URL launcher = Launcher.class.getProtectionDomain().getCodeSource().getLocation();
            jvm.libraries.add(Path.of(launcher.toURI()).toString());
            for (String variable : options.env()) {
                int at = variable.indexOf('=');
                if (at < 1) {
                    throw new IllegalArgumentException("env takes NAME=VALUE, not " + variable);
                }
                jvm.environment.put(variable.substring(0, at), variable.substring(at + 1));
            }
            String test = context.getUniqueId();
            judge(jvm.run(ChildMain.class, test, options.timeout(), options.guard()), options);
        }
        return null;
    }

    /** Returns if the test passed, and else throws what JUnit should report. */
    private static void judge(Ending ending, FreshJvm options) throws Throwable {
        String signal = options.signal();
        String frame = options.frame();
        boolean shouldCrash = options.crashes() || !signal.isEmpty() || !frame.isEmpty();
        if (shouldCrash && ending.crashed() && ending.hadStarted()) {
            if (!signal.isEmpty() && !signal.equals(ending.signal())) {
                throw new AssertionError("Expected " + signal + ". " + ending.describe());
            }
            if (!ending.nativeFrames().contains(frame)) {
                throw new AssertionError(
                        "Expected a native frame with '" + frame + "'. " + ending.describe());
            }
            return;
        }
        if (!ending.finished()) {
            throw new AssertionError(ending.describe());
        }
        System.out.print(ending.output());
        Throwable thrown = ending.thrown();
        if (thrown != null) {
            throw thrown;
        }
        if (shouldCrash) {
            throw new AssertionError("The test was expected to crash, but it survived.");
        }
    }
}
