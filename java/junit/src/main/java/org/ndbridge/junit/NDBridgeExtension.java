package org.ndbridge.junit;

import ai.djl.engine.Engine;
import ai.djl.ndarray.NDManager;

import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.platform.commons.support.AnnotationSupport;
import org.ndbridge.LeakCheck;

import java.lang.annotation.Annotation;
import java.util.Optional;

/**
 * Gives a parameter of type {@code NDManager} a manager, and closes it after the test. Each
 * annotation of this package brings this extension with it.
 */
public final class NDBridgeExtension
        implements ParameterResolver, BeforeEachCallback, AfterEachCallback, AfterAllCallback {

    private static final String TRACKING = "OPT_OUT_TRACKING";

    static {
        // Without this, DJL contacts the cloud metadata address.
        if (System.getenv(TRACKING) == null && System.getProperty(TRACKING) == null) {
            System.setProperty(TRACKING, "true");
        }
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
        return parameter.getParameter().getType() == NDManager.class;
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
        if (FreshJvmInterceptor.runsElsewhere(context)) {
            return null;
        }
        return store(context)
                .getOrComputeIfAbsent(NDManager.class, key -> engine(context).newBaseManager());
    }

    @Override
    public void beforeEach(ExtensionContext context) {
        if (find(context, CheckLeaks.class).isPresent()
                && !FreshJvmInterceptor.runsElsewhere(context)) {
            boolean isOurs = engine(context).getClass().getName().startsWith("org.ndbridge.");
            store(context).put(CheckLeaks.class, isOurs ? new LeakCheck() : new ScopeLeakCheck());
        }
    }

    @Override
    public void afterEach(ExtensionContext context) throws Exception {
        try (AutoCloseable leaks = store(context).remove(CheckLeaks.class, AutoCloseable.class)) {
            afterAll(context);
        }
    }

    @Override
    public void afterAll(ExtensionContext context) {
        NDManager manager = store(context).remove(NDManager.class, NDManager.class);
        if (manager != null) {
            manager.close();
        }
    }

    /** Returns the annotation of the test, or else of the nearest class around it. */
    static <A extends Annotation> Optional<A> find(ExtensionContext context, Class<A> type) {
        return AnnotationSupport.findAnnotation(context.getElement(), type)
                .or(() -> context.getParent().flatMap(parent -> find(parent, type)));
    }

    private static Engine engine(ExtensionContext context) {
        return find(context, OnEngine.class)
                .map(named -> Engine.getEngine(named.value()))
                .orElseGet(Engine::getInstance);
    }

    private static ExtensionContext.Store store(ExtensionContext context) {
        return context.getStore(
                ExtensionContext.Namespace.create(NDBridgeExtension.class, context.getUniqueId()));
    }
}
