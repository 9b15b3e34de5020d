package org.ndbridge.junit;

import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.api.parallel.Resources;

import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Fails a test whose arrays outlive it and the manager that it was given.
 *
 * <p>On ndbridge it sees every thread, so JUnit runs no other test beside this one. On another
 * engine it sees the arrays of the test's own thread, and holds them until the test ends.
 */
@Target({ElementType.METHOD, ElementType.TYPE})
@Retention(RetentionPolicy.RUNTIME)
@Inherited
@ResourceLock(Resources.GLOBAL)
@ExtendWith(NDBridgeExtension.class)
public @interface CheckLeaks {}
