package org.ndbridge.junit;

import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;

import java.lang.reflect.Method;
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
            ChildMain.noteTestStarted();
            return call.proceed();
        }
        call.skip();
        FreshJvm options = NDBridgeExtension.find(context, FreshJvm.class).orElseThrow();
        try (Scratch scratch = Scratch.create()) {
            ClassLoader loader = context.getRequiredTestClass().getClassLoader();
            ChildJvm.run(context.getUniqueId(), loader, options, scratch).judge(options.crashes());
        }
        return null;
    }
}
