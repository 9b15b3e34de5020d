import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.ndbridge.springai.NDBridgeChatModel;
import org.ndbridge.springai.NDBridgeEmbeddingModel;
import org.ndbridge.springai.NDBridgeOcr;
import org.ndbridge.springai.NDBridgeReranker;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.chat.model.ChatResponse;
import org.springframework.ai.chat.prompt.ChatOptions;
import org.springframework.ai.document.Document;
import org.springframework.ai.rag.Query;
import org.springframework.ai.tool.function.FunctionToolCallback;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.io.ByteArrayResource;
import org.springframework.core.io.FileSystemResource;
import org.springframework.util.MimeTypeUtils;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** The models inside Spring AI's own client, advisors and store. */
@Timeout(900)
class SpringAiTest {

    @AutoClose
    static final NDBridgeEmbeddingModel EMBEDDER = new NDBridgeEmbeddingModel(Fixtures.EMBEDDER);

    @AutoClose
    static final NDBridgeChatModel CHAT = new NDBridgeChatModel(Fixtures.standIn("chat"));

    @AutoClose
    static final NDBridgeReranker RERANKER = new NDBridgeReranker(Fixtures.standIn("reranker"), 1);

    private final ChatClient client = ChatClient.create(CHAT);

    /** Spring closes a bean that is AutoCloseable. */
    static class Models {
        @Bean
        ChatModel chatModel() {
            return new NDBridgeChatModel(Fixtures.standIn("chat"));
        }
    }

    @Test
    void theExampleGivesTheChatModelTheBestNoteAlone() {
        var answer = Retrieval.client(EMBEDDER, RERANKER, CHAT).prompt(Fixtures.QUESTION).stream();
        List<String> pieces = answer.content().collectList().block();
        String text = String.join("", pieces);
        assertTrue(
                text.contains("marmalade") && !text.matches(".*(office|printer|bakery).*"), text);
        assertTrue(pieces.size() > 5);
    }

    @Test
    void vectorsKeepTheOrderOfTheirTexts() {
        List<String> texts = List.of("Кошка спит на окне весь день.", "", "A cat.");
        var results = EMBEDDER.embedForResponse(texts).getResults();
        for (int i = 0; i < texts.size(); i++) {
            assertEquals(i, results.get(i).getIndex());
            assertArrayEquals(EMBEDDER.embed(texts.get(i)), results.get(i).getOutput(), 1e-5f);
        }
        assertEquals(384, EMBEDDER.dimensions());
        assertEquals(List.of(), EMBEDDER.embed(List.<String>of()));
    }

    @Test
    void theBestDocumentKeepsItsIdAndMetadataAndGetsItsScore() {
        Document best = new Document("red green", Map.of("kind", "colour"));
        var kept = RERANKER.process(new Query("green red"), List.of(new Document("red"), best));
        assertEquals(List.of(best.mutate().score(2.0).build()), kept);
        assertEquals(List.of(), RERANKER.process(new Query("red"), List.of()));
    }

    @Test
    void rolesAndSettingsArriveAndCountsComeBack() {
        var options =
                ChatOptions.builder()
                        .temperature(0.5)
                        .topP(0.9)
                        .topK(7)
                        .maxTokens(9)
                        .stopSequences(List.of("x"));
        ChatResponse response =
                client.prompt().system("a").user("b").options(options).call().chatResponse();
        assertEquals(
                "system: a user: b maxNewTokens=9 stop=['x'] temperature=0.5 topK=7 topP=0.9 ",
                response.getResult().getOutput().getText());
        assertEquals("LENGTH", response.getResult().getMetadata().getFinishReason());
        ChatResponse last = client.prompt("b").stream().chatResponse().blockLast();
        assertEquals(7, last.getMetadata().getUsage().getTotalTokens());
    }

    @Test
    void whatCannotBeHonouredIsRefused() {
        var tool =
                FunctionToolCallback.builder("now", () -> "noon").description("The time").build();
        var picture = new ByteArrayResource(new byte[1]);
        for (var request :
                List.of(
                        client.prompt("a").tools(tool),
                        client.prompt("a").options(ChatOptions.builder().presencePenalty(1.0)),
                        client.prompt()
                                .user(
                                        user ->
                                                user.text("a")
                                                        .media(
                                                                MimeTypeUtils.IMAGE_PNG,
                                                                picture)))) {
            assertThrows(UnsupportedOperationException.class, () -> request.call().content());
        }
    }

    @Test
    void aStreamPassesOnAFailureAndCancellingStopsTheModel() throws InterruptedException {
        var failure =
                assertThrows(RuntimeException.class, () -> CHAT.stream("now fail").blockLast());
        assertTrue(failure.getMessage().contains("as asked"));
        assertEquals(List.of("on ", "on "), CHAT.stream("endless").take(2).collectList().block());
        while (!CHAT.call("running?").equals("0")) {
            Thread.sleep(10);
        }
    }

    @Test
    void aContextClosesItsModel() {
        ChatModel chat;
        try (var context = new AnnotationConfigApplicationContext(Models.class)) {
            chat = context.getBean(ChatModel.class);
            assertEquals("user: a ", chat.call("a"));
        }
        assertThrows(IllegalStateException.class, () -> chat.call("a"));
    }

    @Test
    void aScanGivesADocumentForEachPageWithText(@TempDir Path folder) throws Exception {
        try (var ocr = new NDBridgeOcr(Fixtures.ocr(folder))) {
            Path file = folder.resolve("scan.pdf");
            List<Document> pages = ocr.reader(new FileSystemResource(file)).read();
            assertEquals(
                    List.of("The office opens", "Parking is free"),
                    pages.stream().map(Document::getText).toList());
            assertEquals(
                    Map.of("file_name", "scan.pdf", "page_number", 3), pages.get(1).getMetadata());
        }
    }

    @Test
    @Tag("large")
    void theExampleAnswersWithRealModels() {
        String answer = Fixtures.printedBy(() -> Retrieval.main(new String[] {Fixtures.QUESTION}));
        assertTrue(answer.toLowerCase().contains("marmalade"), answer);
    }
}
