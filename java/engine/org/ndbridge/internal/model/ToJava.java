package org.ndbridge.internal.model;

import ai.djl.modality.cv.Image;
import ai.djl.modality.cv.ImageFactory;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;

import org.ndbridge.internal.array.BridgeArray;
import org.ndbridge.internal.call.Handle;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;

/** Gives the plain data that a Python model returned the type that Java asked for. */
final class ToJava {

    private static final List<Supplier<Object>> CONTAINERS =
            List.of(
                    ArrayList::new,
                    LinkedHashSet::new,
                    LinkedHashMap::new,
                    NDList::new,
                    LinkedList::new,
                    TreeSet::new,
                    TreeMap::new);

    private final Scratch scratch;
    private NDManager owner;

    /** The NDArrays that the caller gets go to {@code owner}, or if that is null to a new one. */
    ToJava(Scratch scratch, NDManager owner) {
        this.scratch = scratch;
        this.owner = owner;
    }

    /** Takes over the handles in {@code value}, and releases those that the type has no use for. */
    Object convert(Object value, Class<?> type) {
        if (type.isInstance(value) && value instanceof String) {
            return value;
        }
        try {
            return convert(unpacked(value), new Target(type, null));
        } catch (Misfit misfit) {
            throw misfit.of("The model's result");
        }
    }

    @SuppressWarnings("unchecked")
    private Object unpacked(Object value) {
        if (value instanceof List) {
            ((List<Object>) value).replaceAll(this::unpacked);
        } else if (value instanceof Map) {
            Number number = LongNumbers.unpack((Map<?, ?>) value);
            if (number != null) {
                return number;
            }
            ((Map<Object, Object>) value).replaceAll((key, item) -> unpacked(item));
        }
        return value instanceof Handle
                ? BridgeArray.wrap(scratch.manager(), (Handle) value)
                : value;
    }

    private Object convert(Object value, Target target) {
        Class<?> type = target.raw;
        if (type == Optional.class) {
            return Optional.ofNullable(convert(value, target.argument(0)));
        }
        Object converted = value == null ? null : convertPresent(value, target);
        if (converted == null && (value != null || type.isPrimitive())) {
            throw new Misfit("is " + describe(value) + ", which does not fit " + target);
        }
        return converted;
    }

    /** Returns null if the value is of the wrong kind. */
    private Object convertPresent(Object value, Target target) {
        Class<?> type = target.raw;
        if (value instanceof NDArray) {
            return fromArray((NDArray) value, target);
        }
        if (value instanceof List) {
            return fromList((List<?>) value, target);
        }
        if (!(value instanceof Map)) {
            return Scalars.convert(value, type);
        }
        Map<?, ?> entries = (Map<?, ?>) value;
        if (type == Object.class || Map.class.isAssignableFrom(type)) {
            return toMap(entries, target);
        }
        if (type.isArray() || Iterable.class.isAssignableFrom(type)) {
            List<Object> rows = rows(entries);
            return rows == null ? null : fromList(rows, target);
        }
        return Fields.isData(type) && !type.isEnum() ? toFields(entries, target) : null;
    }

    private Object fromArray(NDArray array, Target target) {
        Class<?> type = target.raw;
        int rank = array.getShape().dimension();
        if (type.isAssignableFrom(NDArray.class)) {
            owner = owner == null ? scratch.newBaseManager() : owner;
            array.attach(owner);
            return array;
        }
        if (type == Image.class) {
            boolean isPicture = array.getDataType() == DataType.UINT8 && (rank == 2 || rank == 3);
            return isPicture ? toImage(rank == 2 ? array.expandDims(2) : array) : null;
        }
        if (rank == 0) {
            return Scalars.convert(Scalars.elements(array).get(0), type);
        }
        Object direct = rank == 1 ? Scalars.toPrimitives(array, type) : null;
        return direct == null ? fromList(items(array), target) : direct;
    }

    /** DJL would take a picture that is 1 or 3 pixels high for one with its channels first. */
    private static Image toImage(NDArray pixels) {
        long channels = pixels.getShape().get(2);
        if (channels != 1 && channels != 3) {
            return null;
        }
        NDArray color = channels == 1 ? pixels.repeat(2, 3) : pixels;
        return ImageFactory.getInstance().fromNDArray(color.transpose(2, 0, 1));
    }

    @SuppressWarnings("unchecked")
    private Object fromList(List<?> items, Target target) {
        boolean isArray = target.raw.isArray();
        Object result = isArray ? null : newContainer(target.raw, Collection.class);
        if (isArray) {
            result = Array.newInstance(target.raw.getComponentType(), items.size());
        } else if (result == null) {
            return null;
        }
        Target element =
                result instanceof NDList ? new Target(NDArray.class, null) : target.element();
        for (int i = 0; i < items.size(); i++) {
            Object item = convertAt(i, items.get(i), element);
            if (isArray) {
                Array.set(result, i, item);
            } else {
                ((Collection<Object>) result).add(item);
            }
        }
        return result;
    }

    @SuppressWarnings("unchecked")
    private Object toMap(Map<?, ?> entries, Target target) {
        Map<Object, Object> map = (Map<Object, Object>) newContainer(target.raw, Map.class);
        if (map != null) {
            Target keys = target.argument(0);
            Target values = target.argument(1);
            entries.forEach(
                    (key, item) ->
                            map.put(convertAt(key, key, keys), convertAt(key, item, values)));
            if (map.size() < entries.size()) {
                throw new Misfit("has two keys that would be the same " + keys);
            }
        }
        return map;
    }

    private Object toFields(Map<?, ?> entries, Target target) {
        List<Field> fields = Fields.of(target.raw);
        Object[] values = new Object[fields.size()];
        for (int i = 0; i < values.length; i++) {
            String key = keyOf(fields.get(i).getName(), entries, fields);
            Type type = fields.get(i).getGenericType();
            if (!entries.containsKey(key) && fields.get(i).getType() != Optional.class) {
                throw new Misfit(
                                String.format(
                                        "is missing from a dict of %s, and %s needs it as a %s",
                                        entries.keySet(), target, type.getTypeName()))
                        .within(fields.get(i).getName());
            }
            values[i] = convertAt(key, entries.get(key), new Target(type, target));
        }
        return Fields.build(target.raw, fields, values);
    }

    /** Returns the key that fills a field: its name, or that in another case, as top_k is topK. */
    private static String keyOf(String field, Map<?, ?> entries, List<Field> fields) {
        String snake = field.replaceAll("(?<=[a-z0-9])(?=[A-Z])", "_").toLowerCase(Locale.ROOT);
        if (entries.containsKey(field) || entries.containsKey(snake)) {
            return entries.containsKey(field) ? field : snake;
        }
        List<String> alike = new ArrayList<>();
        for (Object key : entries.keySet()) {
            if (key instanceof String
                    && ((String) key).replace("_", "").equalsIgnoreCase(field.replace("_", ""))
                    && fields.stream().noneMatch(other -> other.getName().equals(key))) {
                alike.add((String) key);
            }
        }
        if (alike.size() > 1) {
            throw new Misfit("could be any of the keys " + alike).within(field);
        }
        return alike.isEmpty() ? field : alike.get(0);
    }

    private Object convertAt(Object key, Object value, Target target) {
        try {
            return convert(value, target);
        } catch (Misfit misfit) {
            throw misfit.within(key);
        }
    }

    /**
     * Returns a map for each row, if the entries are equally long columns, as a DataFrame's are.
     */
    private static List<Object> rows(Map<?, ?> columns) {
        List<Map<Object, Object>> rows = null;
        for (Map.Entry<?, ?> entry : columns.entrySet()) {
            Object column = entry.getValue();
            if (column instanceof NDArray && !((NDArray) column).isScalar()) {
                column = items((NDArray) column);
            }
            if (!(column instanceof List)
                    || rows != null && rows.size() != ((List<?>) column).size()) {
                return null;
            }
            List<?> cells = (List<?>) column;
            rows = rows == null ? new ArrayList<>() : rows;
            for (int i = 0; i < cells.size(); i++) {
                if (i == rows.size()) {
                    rows.add(new LinkedHashMap<>());
                }
                rows.get(i).put(entry.getKey(), cells.get(i));
            }
        }
        return rows == null ? null : new ArrayList<>(rows);
    }

    /** Returns the numbers of a vector, or the rows of a larger array. */
    private static List<?> items(NDArray array) {
        if (array.getShape().dimension() == 1) {
            return Scalars.elements(array);
        }
        List<NDArray> rows = new ArrayList<>();
        for (long row = 0; row < array.getShape().get(0); row++) {
            rows.add(array.get(row));
        }
        return rows;
    }

    private static Object newContainer(Class<?> wanted, Class<?> kind) {
        for (Supplier<Object> maker : CONTAINERS) {
            Object container = maker.get();
            if (wanted.isInstance(container) && kind.isInstance(container)) {
                return container;
            }
        }
        return null;
    }

    /** Names a value's type as Python does. */
    private static String describe(Object value) {
        if (value instanceof NDArray) {
            NDArray array = (NDArray) value;
            return "an array of " + array.getDataType() + " with shape " + array.getShape();
        }
        if (value instanceof List || value instanceof Map) {
            return value instanceof List ? "a list" : "a dict";
        }
        if (value instanceof String) {
            return ((String) value).length() > 40 ? "a str" : "the str \"" + value + "\"";
        }
        if (value instanceof BigDecimal) {
            return "the Decimal " + value;
        }
        if (value instanceof Number) {
            return (value instanceof Double ? "the float " : "the int ") + value;
        }
        return value == null ? "None" : value instanceof Boolean ? "a bool" : "bytes";
    }
}
