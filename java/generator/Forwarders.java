import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.internal.NDArrayEx;

import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Writes each DJL method that computes arrays as a call of an op with the same arguments, and
 * checks them against the op's. A method that needs more is written by hand.
 */
final class Forwarders {

    /** Default methods that an op does better: in one crossing, and leaving no temporaries. */
    private static final Set<String> DEFAULTS =
            words(
                    "all any none countNonzero swapAxes squeeze split crop toTensor swish mish rsub"
                            + " rsubi rdiv rdivi rmod rmodi rpow");

    /** Methods whose numbers, as on the PyTorch engine, have no dtype of their own. */
    private static final Set<String> WEAK = words("clip rdiv rdivi rmod rmodi rpow");

    /** Methods that are written by hand, by name or by name and parameters. */
    private static final Set<String> BY_HAND =
            words(
                    "getArray getGradient stopGradient toDevice toDense toSparse toType take"
                            + " embedding multiBoxDetection multiBoxPrior multiBoxTarget"
                            + " norm(boolean) repeat(Shape) repeat(int,long) tile(Shape)"
                            + " tile(int,long)");

    /** Methods whose op has another name. */
    private static final Map<String, String> RENAMED = Map.of("isNaN", "isNan");

    private Forwarders() {}

    static void write(OpTable ops) throws IOException {
        write(ops, "ArrayOps", "extends ai.djl.paddlepaddle.engine.PpNDArray", NDArray.class);
        write(ops, "ArrayExOps", "implements " + NDArrayEx.class.getName(), NDArrayEx.class);
    }

    private static void write(OpTable ops, String name, String parent, Class<?> api)
            throws IOException {
        StringBuilder source = new StringBuilder("import org.ndbridge.internal.call.*;\n\n");
        source.append(String.format("public abstract class %s %s {%n", name, parent));
        source.append("  abstract BridgeArray self();\n");
        Method[] methods = api.getDeclaredMethods();
        Arrays.sort(methods, Comparator.comparing(Method::toString));
        for (Method method : methods) {
            if (isOp(method)) {
                source.append(forwarder(ops, method));
            }
        }
        Generator.save("array", name, source + "}\n");
    }

    private static boolean isOp(Method method) {
        Class<?> result = method.getReturnType();
        List<String> types = new ArrayList<>();
        Arrays.stream(method.getParameterTypes()).forEach(type -> types.add(type.getSimpleName()));
        return (result == NDArray.class || result == NDList.class)
                && !BY_HAND.contains(method.getName())
                && !BY_HAND.contains(method.getName() + "(" + String.join(",", types) + ")")
                && (Modifier.isAbstract(method.getModifiers())
                        || DEFAULTS.contains(method.getName()));
    }

    private static String forwarder(OpTable ops, Method method) {
        List<String> parameters = new ArrayList<>();
        List<String> arguments = new ArrayList<>();
        List<Class<?>> types = new ArrayList<>(List.of(method.getParameterTypes()));
        boolean returnsList = method.getReturnType() == NDList.class;
        // The layers of NDArrayEx are given their input again, as their first argument.
        if (!(returnsList && method.getDeclaringClass() == NDArrayEx.class)) {
            arguments.add("self()");
            types.add(0, NDArray.class);
        }
        for (int i = 0; i < method.getParameterCount(); i++) {
            String type = method.getGenericParameterTypes()[i].getTypeName().replace('$', '.');
            boolean spread = method.isVarArgs() && i == method.getParameterCount() - 1;
            parameters.add((spread ? type.replace("[]", "...") : type) + " a" + i);
            boolean typed = type.equals("java.lang.Number") && !WEAK.contains(method.getName());
            arguments.add(typed ? "new Scalar(a" + i + ")" : "a" + i);
        }
        String name = RENAMED.getOrDefault(method.getName(), method.getName());
        OpTable.Row op = ops.rows.get(name);
        if (op == null || !accepts(op, types)) {
            throw new IllegalStateException("No op of the table fits " + method);
        }
        String call = String.format("Ops.%s(%s)", name, String.join(", ", arguments));
        String wrap = (op.view ? "view" : "result") + (returnsList ? "s" : "");
        return String.format(
                "  @Override public %s %s(%s) {%n    %s;%n  }%n",
                method.getReturnType().getName(),
                method.getName(),
                String.join(", ", parameters),
                op.writes ? call + "; return self()" : "return self()." + wrap + "(" + call + ")");
    }

    private static boolean accepts(OpTable.Row op, List<Class<?>> types) {
        boolean fits = op.takes(types.size());
        for (int i = 0; fits && i < types.size(); i++) {
            fits =
                    (types.get(i) == NDList.class) == op.role(i).equals("arrays")
                            && (types.get(i) != NDArray.class || op.role(i).equals("array"));
        }
        return fits;
    }

    private static Set<String> words(String text) {
        return Set.of(text.split(" "));
    }
}
