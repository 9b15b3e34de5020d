import ai.djl.ModelException;
import ai.djl.inference.Predictor;
import ai.djl.modality.Classifications;
import ai.djl.modality.cv.Image;
import ai.djl.modality.cv.ImageFactory;
import ai.djl.modality.cv.output.DetectedObjects;
import ai.djl.modality.cv.output.Rectangle;
import ai.djl.ndarray.NDManager;
import ai.djl.paddlepaddle.zoo.cv.imageclassification.PpWordRotateTranslator;
import ai.djl.paddlepaddle.zoo.cv.objectdetection.PpWordDetectionTranslator;
import ai.djl.paddlepaddle.zoo.cv.wordrecognition.PpWordRecognitionTranslator;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.translate.TranslateException;
import ai.djl.translate.Translator;

import java.awt.Color;
import java.awt.Graphics2D;
import java.awt.image.BufferedImage;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Map;

import javax.imageio.ImageIO;

/** Prints the text of a page and draws its boxes, by the API of DJL's removed Paddle engine. */
public final class ReadPage {

    /** The angle model is unsure of many upright lines, so only a firm answer turns one. */
    private static final double UPSIDE_DOWN = 0.9;

    private ReadPage() {}

    /** Takes a folder with the models det, cls and rec, the page, and the PNG to write. */
    public static void main(String[] args) throws IOException, ModelException, TranslateException {
        Path models = Path.of(args[0]);
        Image page = ImageFactory.getInstance().fromFile(Path.of(args[1]));
        BufferedImage marked = (BufferedImage) page.duplicate().getWrappedImage();
        Graphics2D pen = marked.createGraphics();
        pen.setColor(Color.RED);
        PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);

        var detection = new PpWordDetectionTranslator(Map.of("maxLength", 1280));
        try (var det = load(models.resolve("det"), DetectedObjects.class, detection);
                var cls =
                        load(
                                models.resolve("cls"),
                                Classifications.class,
                                new PpWordRotateTranslator());
                var rec =
                        load(
                                models.resolve("rec"),
                                String.class,
                                new PpWordRecognitionTranslator());
                Predictor<Image, DetectedObjects> detector = det.newPredictor();
                Predictor<Image, Classifications> angle = cls.newPredictor();
                Predictor<Image, String> reader = rec.newPredictor()) {
            for (var found : detector.predict(page).<DetectedObjects.DetectedObject>items()) {
                java.awt.Rectangle box = grow(found.getBoundingBox().getBounds(), page);
                Image line = page.getSubImage(box.x, box.y, box.width, box.height);
                if (angle.predict(line).get("Rotate").getProbability() > UPSIDE_DOWN) {
                    line = turn(line);
                }
                out.println(reader.predict(line));
                pen.draw(box);
            }
        }
        ImageIO.write(marked, "png", Path.of(args[2]).toFile());
    }

    private static <T> ZooModel<Image, T> load(
            Path folder, Class<T> output, Translator<Image, T> translator)
            throws IOException, ModelException {
        return Criteria.builder()
                .setTypes(Image.class, output)
                .optEngine("PaddlePaddle")
                .optModelPath(folder)
                .optTranslator(translator)
                .build()
                .loadModel();
    }

    /** Undoes the shrinking that the detector was trained to mark lines with, in pixels. */
    private static java.awt.Rectangle grow(Rectangle core, Image page) {
        int width = (int) (core.getWidth() * page.getWidth());
        int height = (int) (core.getHeight() * page.getHeight());
        int x = (int) (core.getX() * page.getWidth());
        int y = (int) (core.getY() * page.getHeight());
        int margin = width * height / (width + height);
        java.awt.Rectangle box = new java.awt.Rectangle(x, y, width, height);
        box.grow(margin, margin);
        return box.intersection(new java.awt.Rectangle(page.getWidth(), page.getHeight()));
    }

    private static Image turn(Image line) {
        try (NDManager manager = NDManager.newBaseManager()) {
            return ImageFactory.getInstance().fromNDArray(line.toNDArray(manager).flip(0, 1));
        }
    }
}
