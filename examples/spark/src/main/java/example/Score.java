package example;

import ai.djl.Model;
import ai.djl.ModelException;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.translate.NoopTranslator;
import ai.djl.translate.TranslateException;

import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Stream;

/** Scores a Parquet data set of {@code id} and {@code features} inside Spark's executors. */
public final class Score {

    private static final int BATCH = 256;

    /** One for each executor, which all of its tasks share. */
    private static Predictor<NDList, NDList> predictor;

    private Score() {}

    /** Takes the model's folder as the executors see it, the input, and the output. */
    public static void main(String[] args) {
        String model = args[0];
        SparkSession spark =
                SparkSession.builder()
                        .appName("score")
                        .config("spark.ui.enabled", false)
                        .getOrCreate();
        Dataset<Row> rows = spark.read().parquet(args[1]);
        MapPartitionsFunction<Row, Row> score = partition -> scoreAll(model, partition);
        rows.selectExpr("cast(id as bigint)", "cast(features as array<float>)")
                .mapPartitions(
                        score, Encoders.row(StructType.fromDDL("id bigint, scores array<float>")))
                .write()
                .parquet(args[2]);
        spark.stop();
    }

    /** Holds one batch at a time, however large the partition. */
    private static Iterator<Row> scoreAll(String model, Iterator<Row> rows)
            throws IOException, ModelException {
        Predictor<NDList, NDList> loaded = predictor(model);
        return Stream.generate(() -> nextBatch(rows))
                .takeWhile(batch -> !batch.isEmpty())
                .flatMap(batch -> score(loaded, batch).stream())
                .iterator();
    }

    private static List<Row> nextBatch(Iterator<Row> rows) {
        List<Row> batch = new ArrayList<>();
        while (batch.size() < BATCH && rows.hasNext()) {
            batch.add(rows.next());
        }
        return batch;
    }

    private static List<Row> score(Predictor<NDList, NDList> model, List<Row> batch) {
        int width = batch.get(0).getList(1).size();
        float[][] features = new float[batch.size()][width];
        for (int i = 0; i < features.length; i++) {
            List<Float> values = batch.get(i).getList(1);
            if (values.size() != width) {
                throw new IllegalArgumentException(
                        "Row " + batch.get(i).get(0) + " differs in length");
            }
            for (int j = 0; j < width; j++) {
                features[i][j] = values.get(j);
            }
        }
        try (NDManager manager = NDManager.newBaseManager()) {
            float[] all = model.predict(new NDList(manager.create(features))).head().toFloatArray();
            int each = all.length / batch.size();
            List<Row> scored = new ArrayList<>();
            for (int i = 0; i < batch.size(); i++) {
                float[] scores = Arrays.copyOfRange(all, i * each, (i + 1) * each);
                scored.add(RowFactory.create(batch.get(i).get(0), scores));
            }
            return scored;
        } catch (TranslateException e) {
            throw new IllegalStateException(e);
        }
    }

    private static synchronized Predictor<NDList, NDList> predictor(String folder)
            throws IOException, ModelException {
        if (predictor == null) {
            Model model = Model.newInstance("model", "NDBridge");
            model.load(Path.of(folder));
            predictor = model.newPredictor(new NoopTranslator());
            System.out.println("loaded the model in process " + ProcessHandle.current().pid());
        }
        return predictor;
    }
}
