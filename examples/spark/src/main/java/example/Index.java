package example;

import ai.djl.ModelException;
import ai.djl.inference.Predictor;
import ai.djl.repository.zoo.Criteria;
import ai.djl.translate.TranslateException;

import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.ndbridge.ocr.Document;

import java.io.IOException;

/** Reads a folder of scans inside Spark's executors, and embeds the text of each. */
public final class Index {

    private static final String COLUMNS = "path string, text string, embedding array<float>";

    // One of each for an executor, which all of its tasks share.
    private static Predictor<byte[], Document> reader;
    private static Predictor<String, float[]> embedder;

    private Index() {}

    /** Takes the two models as the executors see them, the folder of scans, and the output. */
    public static void main(String[] args) {
        SparkSession spark = SparkSession.builder().appName("index").getOrCreate();
        MapFunction<Row, Row> index =
                file -> {
                    load(args[0], args[1]);
                    return index(file.getAs("path"), file.getAs("content"));
                };
        spark.read()
                .format("binaryFile")
                .load(args[2])
                .map(index, Encoders.row(StructType.fromDDL(COLUMNS)))
                .write()
                .parquet(args[3]);
        spark.stop();
    }

    private static Row index(String path, byte[] scan) throws TranslateException {
        String text = reader.predict(scan).getText();
        System.out.println("process " + ProcessHandle.current().pid() + " read " + path);
        return RowFactory.create(path, text, embedder.predict(text));
    }

    private static synchronized void load(String ocr, String embedding)
            throws IOException, ModelException {
        if (reader == null) {
            reader = predictor(ocr, byte[].class, Document.class);
        }
        if (embedder == null) {
            embedder = predictor(embedding, String.class, float[].class);
        }
    }

    private static <I, O> Predictor<I, O> predictor(String url, Class<I> input, Class<O> output)
            throws IOException, ModelException {
        return Criteria.builder()
                .setTypes(input, output)
                .optModelUrls(url)
                .optEngine("NDBridge")
                .build()
                .loadModel()
                .newPredictor();
    }
}
