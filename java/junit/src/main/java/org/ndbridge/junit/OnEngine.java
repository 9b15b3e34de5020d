package org.ndbridge.junit;

import org.junit.jupiter.api.extension.ExtendWith;

import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** Names the engine of a test's manager and leak check. Without it, that is DJL's default. */
@Target({ElementType.METHOD, ElementType.TYPE})
@Retention(RetentionPolicy.RUNTIME)
@Inherited
@ExtendWith(NDBridgeExtension.class)
public @interface OnEngine {

    /** The engine's name, such as {@code NDBridge} or {@code PyTorch}. */
    String value();
}
