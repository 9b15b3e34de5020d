package org.ndbridge.internal.model;

import java.lang.reflect.Array;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.lang.reflect.WildcardType;
import java.util.Arrays;

/** A type to convert to, with what its type variables stand for. */
final class Target {

    private static final Target ANY = new Target(Object.class, null);

    final Class<?> raw;

    private final Type type;
    private final Target scope;

    /** {@code scope} is the record or class in which {@code declared} stands, if any. */
    Target(Type declared, Target scope) {
        if (declared instanceof WildcardType || declared instanceof TypeVariable) {
            Target meant = resolve(declared, scope);
            type = meant.type;
            raw = meant.raw;
            this.scope = meant.scope;
            return;
        }
        type = declared;
        this.scope = scope;
        if (declared instanceof GenericArrayType) {
            raw = Array.newInstance(element().raw, 0).getClass();
        } else if (declared instanceof ParameterizedType) {
            raw = (Class<?>) ((ParameterizedType) declared).getRawType();
        } else {
            raw = (Class<?>) declared;
        }
    }

    /** Returns a type argument, or Object if the type is raw. */
    Target argument(int index) {
        if (!(type instanceof ParameterizedType)) {
            return ANY;
        }
        return new Target(((ParameterizedType) type).getActualTypeArguments()[index], scope);
    }

    /** Returns the type of an array's or a collection's items. */
    Target element() {
        if (type instanceof GenericArrayType) {
            return new Target(((GenericArrayType) type).getGenericComponentType(), scope);
        }
        return raw.isArray() ? new Target(raw.getComponentType(), null) : argument(0);
    }

    @Override
    public String toString() {
        return type.getTypeName();
    }

    private static Target resolve(Type open, Target scope) {
        if (open instanceof WildcardType) {
            return new Target(((WildcardType) open).getUpperBounds()[0], scope);
        }
        for (Target at = scope; at != null && at.raw != Object.class; ) {
            int index = Arrays.asList(at.raw.getTypeParameters()).indexOf(open);
            if (index >= 0) {
                return at.argument(index);
            }
            at = new Target(at.raw.getGenericSuperclass(), at);
        }
        return ANY;
    }
}
