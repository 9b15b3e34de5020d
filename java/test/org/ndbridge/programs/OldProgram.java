package org.ndbridge.programs;

import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.inference.Predictor;
import ai.djl.modality.cv.Image;
import ai.djl.modality.cv.ImageFactory;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.core.Linear;
import ai.djl.paddlepaddle.engine.PpEngine;
import ai.djl.paddlepaddle.engine.PpModel;
import ai.djl.paddlepaddle.engine.PpNDArray;
import ai.djl.paddlepaddle.engine.PpNDManager;
import ai.djl.paddlepaddle.zoo.cv.wordrecognition.PpWordRecognitionTranslatorFactory;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.training.GradientCollector;

import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.util.Arrays;

/** Uses the engine as programs for the old one did, with only what DJL 0.27 has. */
public final class OldProgram {

    private OldProgram() {}

    /** Takes a recognition model, an image of a line, and a folder to save in. Prints one line. */
    public static void main(String[] args) throws Exception {
        Engine engine = Engine.getEngine(PpEngine.ENGINE_NAME);
        try (PpNDManager manager = (PpNDManager) engine.newBaseManager();
                PpNDManager inner = manager.newSubManager()) {
            FloatBuffer values = FloatBuffer.wrap(new float[] {10, 20, 30, 40});
            PpNDArray points = inner.create(values, new Shape(2, 2), DataType.FLOAT32);
            points.get(":").set(new NDIndex(":, 0"), 0);
            NDArray decoded = NDList.decode(manager, new NDList(points).encode()).head();
            System.out.print(Arrays.toString(decoded.toFloatArray()) + " ");
            System.out.print(points.toByteBuffer().getFloat() + " ");
            points.setRequiresGradient(true);
            try (GradientCollector collector = engine.newGradientCollector()) {
                collector.backward(points.mul(points).sum());
            }
            System.out.print(points.getGradient().getFloat(1, 1) + " ");
        }
        System.out.println(savesAndLoads(engine, Path.of(args[2])) + " " + read(args[0], args[1]));
    }

    private static boolean savesAndLoads(Engine engine, Path folder) throws Exception {
        try (PpModel saved = (PpModel) engine.newModel("net", null);
                Model loaded = engine.newModel("net", null)) {
            saved.setBlock(Linear.builder().setUnits(2).build());
            saved.getBlock().initialize(saved.getNDManager(), DataType.FLOAT32, new Shape(1, 2));
            saved.save(folder, "net");
            loaded.setBlock(Linear.builder().setUnits(2).build());
            loaded.load(folder);
            return weight(saved.getBlock()).equals(weight(loaded.getBlock()));
        }
    }

    private static NDArray weight(Block block) {
        return block.getParameters().get("weight").getArray();
    }

    private static String read(String folder, String line) throws Exception {
        Criteria<Image, String> criteria =
                Criteria.builder()
                        .setTypes(Image.class, String.class)
                        .optEngine(PpEngine.ENGINE_NAME)
                        .optModelPath(Path.of(folder))
                        .optTranslatorFactory(new PpWordRecognitionTranslatorFactory())
                        .build();
        try (ZooModel<Image, String> model = criteria.loadModel();
                Predictor<Image, String> predictor = model.newPredictor()) {
            return predictor.predict(ImageFactory.getInstance().fromFile(Path.of(line)));
        }
    }
}
