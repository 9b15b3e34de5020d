import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Types that the tests ask for. Records need a later Java than the other test classes have. */
class Types {

    enum Mood { GLAD, SAD }

    record Label(String name, float score) {}

    record Box<T>(T content) {}

    record Report(
            int topK,
            List<Label> labels,
            Map<String, Long> counts,
            Mood mood,
            Box<List<Short>> box,
            LocalDate day,
            Optional<String> note) {}

    record Embedding(ai.djl.ndarray.NDArray shared, double[] copied) {}

    static class Base {
        private long id;
    }

    static class Span extends Base {
        static int ignored;
        private final int start;
        private final int end;
        transient String cache;

        Span(int end, int start) {
            this.start = start;
            this.end = end;
        }

        @Override
        public String toString() {
            return ((Base) this).id + ":" + start + ".." + end;
        }
    }
}
