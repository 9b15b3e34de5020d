package org.ndbridge.junit;

import org.junit.jupiter.api.extension.ExtendWith;

import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Runs a test, or each test of a class, in a JVM of its own. A crash or a hang is then an ordinary
 * failure, which shows the signal, the native frame, and the Java and Python stacks.
 *
 * <p>The new JVM has this one's class path, options and system properties. {@code BeforeEach} and
 * {@code AfterEach} methods run only there, and {@code BeforeAll} and {@code AfterAll} in both.
 */
@Target({ElementType.METHOD, ElementType.TYPE})
@Retention(RetentionPolicy.RUNTIME)
@Inherited
@ExtendWith({FreshJvmInterceptor.class, NDBridgeExtension.class})
public @interface FreshJvm {

    /** The time limit in seconds, which includes the JVM's start. */
    int timeout() default 120;

    /** Whether the test passes only if it kills its JVM. */
    boolean crashes() default false;

    /** The signal that must kill the JVM, such as {@code SIGSEGV}. It implies {@link #crashes}. */
    String signal() default "";

    /**
     * Part of a library's or function's name, which a native frame of the crashing thread must
     * have. It implies {@link #crashes}.
     */
    String frame() default "";

    /** Whether freed direct buffers, and ndbridge's freed arrays, fault at their first use. */
    boolean guard() default false;

    /** More options for the new JVM, such as {@code -Xss256k}. */
    String[] jvmArgs() default {};

    /** More variables for the new JVM's environment, each as {@code NAME=VALUE}. */
    String[] env() default {};
}
