import ai.djl.repository.zoo.Criteria;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;

/** The models and files that the tests of both frameworks use. */
final class Fixtures {

    static final String EMBEDDER = "hf://Xenova/all-MiniLM-L6-v2";
    static final String CHAT = "hf://HuggingFaceTB/SmolLM2-135M-Instruct";
    static final String QUESTION = "What is the wifi password?";

    private static final Path TESTS = Path.of(System.getProperty("root"), "tests");

    private Fixtures() {}

    /** Returns the criteria of `chat` or `reranker`, the Python models beside this file. */
    static Criteria.Builder<?, ?> standIn(String name) {
        Path folder = TESTS.resolve("frameworks").resolve(name);
        return Criteria.builder().optModelPath(folder).optOption("runtime", "python");
    }

    /** Writes scan.pdf, whose second page is blank, and blank.png. Returns the folder of models. */
    static String ocr(Path folder) throws IOException, InterruptedException {
        String python = System.getenv("NDBRIDGE_PYTHON");
        Process process =
                new ProcessBuilder(python, "-m", "frameworks.scans", folder.toString())
                        .directory(TESTS.toFile())
                        .redirectError(ProcessBuilder.Redirect.INHERIT)
                        .start();
        String models = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        if (process.waitFor() != 0) {
            throw new IOException("scans.py failed");
        }
        return models.strip();
    }

    static String printedBy(Runnable program) {
        PrintStream usual = System.out;
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        System.setOut(new PrintStream(printed, true, StandardCharsets.UTF_8));
        try {
            program.run();
        } finally {
            System.setOut(usual);
        }
        return printed.toString(StandardCharsets.UTF_8);
    }
}
