package org.ndbridge.internal.model;

import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;

/** The data of a record or a plain class: its fields that are neither static nor transient. */
final class Fields {

    private Fields() {}

    /** Tells whether a class is the application's own, and made of its fields. */
    static boolean isData(Class<?> type) {
        return !type.isArray()
                && !type.isPrimitive()
                && !type.isSynthetic()
                && !Modifier.isAbstract(type.getModifiers())
                && !isPlatforms(type);
    }

    /** Returns the fields, accessible, with those of a superclass first. */
    static List<Field> of(Class<?> type) {
        if (isPlatforms(type)) {
            return new ArrayList<>();
        }
        List<Field> fields = of(type.getSuperclass());
        for (Field field : type.getDeclaredFields()) {
            if (!field.isSynthetic()
                    && (field.getModifiers() & (Modifier.STATIC | Modifier.TRANSIENT)) == 0) {
                if (!field.trySetAccessible()) {
                    throw new Misfit("is a " + type.getName() + ", whose module is not open");
                }
                fields.add(field);
            }
        }
        return fields;
    }

    /** Returns a new instance whose fields have these values. */
    static Object build(Class<?> type, List<Field> fields, Object[] values) {
        Class<?>[] types = fields.stream().map(Field::getType).toArray(Class<?>[]::new);
        try {
            if (type.getSuperclass().getName().equals("java.lang.Record")) {
                return construct(type.getDeclaredConstructor(types), values);
            }
            Object instance = instantiate(type, types, values);
            // Whichever constructor ran, only the names say which value is which field's.
            for (int i = 0; i < values.length; i++) {
                fields.get(i).set(instance, values[i]);
            }
            return instance;
        } catch (InvocationTargetException e) {
            throw new Misfit("is refused by " + type.getName() + ": " + e.getCause());
        } catch (ReflectiveOperationException e) {
            throw new Misfit("cannot become a " + type.getName() + ": " + e);
        }
    }

    /** Uses the constructor that has no parameters, or one for each field, or else the shortest. */
    private static Object instantiate(Class<?> type, Class<?>[] types, Object[] values)
            throws ReflectiveOperationException {
        Constructor<?>[] all = type.getDeclaredConstructors();
        Arrays.sort(all, Comparator.comparingInt(Constructor::getParameterCount));
        for (Constructor<?> constructor : all) {
            if (all[0].getParameterCount() > 0
                    && Arrays.equals(constructor.getParameterTypes(), types)) {
                return construct(constructor, values);
            }
        }
        Object[] zeros =
                Arrays.stream(all[0].getParameterTypes())
                        .map(parameter -> Array.get(Array.newInstance(parameter, 1), 0))
                        .toArray();
        return construct(all[0], zeros);
    }

    private static Object construct(Constructor<?> constructor, Object[] values)
            throws ReflectiveOperationException {
        constructor.trySetAccessible();
        return constructor.newInstance(values);
    }

    private static boolean isPlatforms(Class<?> type) {
        ClassLoader loader = type.getClassLoader();
        return loader == null || loader == ClassLoader.getPlatformClassLoader();
    }
}
