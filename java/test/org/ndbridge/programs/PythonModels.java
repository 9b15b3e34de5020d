package org.ndbridge.programs;

import ai.djl.Model;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDList;
import ai.djl.translate.NoopTranslator;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;

/** Runs Python models one after another, each on the process id, and prints a line for each. */
public final class PythonModels {

    private PythonModels() {}

    /** Takes their folders. */
    public static void main(String[] args) {
        for (String folder : args) {
            try (Model model = Model.newInstance("model", "NDBridge")) {
                model.load(Path.of(folder), null, Map.of("runtime", "python"));
                try (Predictor<NDList, NDList> predictor =
                        model.newPredictor(new NoopTranslator())) {
                    long pid = ProcessHandle.current().pid();
                    NDList input = new NDList(model.getNDManager().create(pid));
                    System.out.println(Arrays.toString(predictor.predict(input).head().toArray()));
                }
            } catch (Exception e) {
                System.out.println(e.toString().replaceAll("\\R", " "));
            }
        }
    }
}
