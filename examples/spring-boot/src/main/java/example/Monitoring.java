package example;

import ai.djl.Model;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;

import org.ndbridge.ModelCounts;
import org.ndbridge.NDBridgeModels;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.stereotype.Component;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ToDoubleFunction;

/** Shows the models' counts at /actuator/metrics, and their health at /actuator/health. */
@Component
public class Monitoring implements HealthIndicator {

    private final MeterRegistry registry;
    private final Map<String, ModelCounts> models = new ConcurrentHashMap<>();

    Monitoring(MeterRegistry registry) {
        this.registry = registry;
    }

    void watch(String name, Model model) {
        ModelCounts counts = NDBridgeModels.countsOf(model);
        models.put(name, counts);
        Tags tags = Tags.of("model", name);
        Map<String, ToDoubleFunction<ModelCounts>> levels =
                Map.of(
                        "model.waiting", ModelCounts::getWaiting,
                        "model.running", ModelCounts::getRunning,
                        "model.worker.memory", ModelCounts::getWorkerMemoryBytes);
        Map<String, ToDoubleFunction<ModelCounts>> totals =
                Map.of(
                        "model.done", ModelCounts::getDone,
                        "model.failed", ModelCounts::getFailed,
                        "model.timed.out", ModelCounts::getTimedOut,
                        "model.rejected", ModelCounts::getRejected,
                        "model.worker.restarts", ModelCounts::getWorkerRestarts,
                        "model.batches", Monitoring::batches,
                        "model.batched.inputs", Monitoring::batchedInputs);
        levels.forEach(
                (key, read) -> Gauge.builder(key, counts, read).tags(tags).register(registry));
        totals.forEach(
                (key, read) ->
                        FunctionCounter.builder(key, counts, read).tags(tags).register(registry));
    }

    @Override
    public Health health() {
        boolean areHealthy = models.values().stream().allMatch(ModelCounts::isHealthy);
        return (areHealthy ? Health.up() : Health.down()).build();
    }

    private static double batches(ModelCounts counts) {
        return counts.getBatchSizes().values().stream().mapToLong(Long::longValue).sum();
    }

    private static double batchedInputs(ModelCounts counts) {
        return counts.getBatchSizes().entrySet().stream()
                .mapToLong(sizes -> sizes.getKey() * sizes.getValue())
                .sum();
    }
}
