package org.ndbridge.internal.model;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The types that DJL's own translators have for each task of `tasks.py`. */
final class HubTypes {

    static final String RERANKING = "reranking";
    static final String GENERATION = "text-generation";
    static final String ENTITIES = "token-classification";
    static final String ANSWERS = "question-answering";

    private static final String CLASSIFIER =
            "String>Classifications StringPair>float[]"
                    + " ZeroShotClassificationInput>ZeroShotClassificationOutput"
                    + " ZeroShotClassificationInput>Classifications"
                    + " String>ZeroShotClassificationOutput";

    /** By name, because early versions of DJL lack some. The usual pair of each comes first. */
    private static final Map<String, String> PAIRS =
            Map.ofEntries(
                    Map.entry("embedding", "String>float[]"),
                    Map.entry(RERANKING, "StringPair>float[]"),
                    Map.entry("text-classification", CLASSIFIER),
                    Map.entry("zero-shot-classification", CLASSIFIER),
                    Map.entry("fill-mask", "String>Classifications"),
                    Map.entry(ENTITIES, "String>NamedEntity[]"),
                    Map.entry(ANSWERS, "QAInput>String StringPair>String"),
                    Map.entry(GENERATION, "String>String"),
                    Map.entry(
                            "image-classification", "Image>Classifications String>Classifications"),
                    Map.entry(
                            "object-detection",
                            "Image>DetectedObjects Image>Classifications String>DetectedObjects"),
                    Map.entry("automatic-speech-recognition", "Audio>String String>String"));

    private HubTypes() {}

    /** Refuses the types of another task. Those of no task, such as a record's, may fit any. */
    static void check(String task, Class<?> input, Class<?> output) {
        String pair = input.getSimpleName() + ">" + output.getSimpleName();
        List<String> fitting =
                PAIRS.keySet().stream()
                        .filter(each -> Arrays.asList(PAIRS.get(each).split(" ")).contains(pair))
                        .sorted()
                        .collect(Collectors.toList());
        if (!fitting.isEmpty() && !fitting.contains(task)) {
            throw new IllegalArgumentException(
                    String.format(
                            "This model's task is %s, from %s. The types %s are those of %s: if the"
                                    + " model can do that, name it in the option task",
                            task,
                            PAIRS.get(task).split(" ")[0].replace(">", " to "),
                            pair.replace(">", " and "),
                            String.join(" or ", fitting)));
        }
    }
}
