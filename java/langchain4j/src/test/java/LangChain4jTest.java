import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.repository.zoo.Criteria;

import dev.langchain4j.agent.tool.ToolSpecification;
import dev.langchain4j.data.document.BlankDocumentException;
import dev.langchain4j.data.document.Document;
import dev.langchain4j.data.document.loader.FileSystemDocumentLoader;
import dev.langchain4j.data.message.AiMessage;
import dev.langchain4j.data.message.ImageContent;
import dev.langchain4j.data.message.SystemMessage;
import dev.langchain4j.data.message.UserMessage;
import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.exception.UnsupportedFeatureException;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.request.ResponseFormat;
import dev.langchain4j.model.chat.response.ChatResponse;
import dev.langchain4j.model.embedding.request.EmbeddingInputType;
import dev.langchain4j.model.embedding.request.EmbeddingRequest;
import dev.langchain4j.model.output.FinishReason;
import dev.langchain4j.model.output.TokenUsage;
import dev.langchain4j.service.AiServices;
import dev.langchain4j.service.TokenStream;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.ndbridge.langchain4j.NDBridgeChatModel;
import org.ndbridge.langchain4j.NDBridgeEmbeddingModel;
import org.ndbridge.langchain4j.NDBridgeOcrParser;
import org.ndbridge.langchain4j.NDBridgeScoringModel;

import java.io.ByteArrayInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Flow;

/** The models inside LangChain4j's own services. */
@Timeout(900)
class LangChain4jTest {

    @AutoClose
    static final NDBridgeEmbeddingModel EMBEDDER = new NDBridgeEmbeddingModel(Fixtures.EMBEDDER);

    @AutoClose
    static final NDBridgeChatModel CHAT = new NDBridgeChatModel(Fixtures.standIn("chat"));

    private final Retrieval.Assistant plain =
            AiServices.create(Retrieval.Assistant.class, CHAT.streaming());

    @Test
    void theExampleGivesTheChatModelTheBestNoteAlone() throws Exception {
        try (var reranker = new NDBridgeScoringModel(Fixtures.standIn("reranker"))) {
            List<String> pieces = new ArrayList<>();
            var assistant = Retrieval.assistant(EMBEDDER, reranker, CHAT.streaming());
            String text =
                    end(assistant.answer(Fixtures.QUESTION).onPartialResponse(pieces::add))
                            .get()
                            .aiMessage()
                            .text();
            assertTrue(
                    text.contains("marmalade") && !text.matches(".*(office|printer|bakery).*"),
                    text);
            assertEquals(text, String.join("", pieces));
            assertTrue(pieces.size() > 5);
        }
    }

    @Test
    void theVectorsAreThoseOfDjlsPredictor() throws Exception {
        List<String> texts = List.of("A cat.", "Кошка спит на окне весь день.");
        var criteria =
                Criteria.builder().setTypes(String.class, float[].class).optEngine("NDBridge");
        try (var model = criteria.optModelUrls(Fixtures.EMBEDDER).build().loadModel();
                var predictor = model.newPredictor()) {
            var vectors =
                    EMBEDDER.embedAll(texts.stream().map(TextSegment::from).toList()).content();
            for (int i = 0; i < texts.size(); i++) {
                assertArrayEquals(predictor.predict(texts.get(i)), vectors.get(i).vector(), 1e-5f);
            }
            var query =
                    EmbeddingRequest.builder()
                            .input(texts.get(0))
                            .inputType(EmbeddingInputType.QUERY);
            float[] few =
                    EMBEDDER.embedAsync(query.dimensions(8).build())
                            .get()
                            .embeddings()
                            .get(0)
                            .vector();
            assertArrayEquals(Arrays.copyOf(vectors.get(0).vector(), 8), few, 1e-5f);
            assertThrows(
                    IllegalArgumentException.class,
                    () -> EMBEDDER.embed(query.dimensions(999).build()));
        }
        assertEquals(384, EMBEDDER.dimension());
    }

    @Test
    void rolesAndSettingsArriveAndCountsComeBack() {
        var request =
                ChatRequest.builder()
                        .messages(
                                SystemMessage.from("a"), UserMessage.from("b"), AiMessage.from("c"))
                        .temperature(0.5)
                        .topP(0.9)
                        .topK(7)
                        .maxOutputTokens(9)
                        .stopSequences(List.of("x"));
        ChatResponse response = CHAT.chat(request.build());
        assertEquals(
                "system: a user: b assistant: c maxNewTokens=9 stop=['x'] temperature=0.5 topK=7"
                        + " topP=0.9 ",
                response.aiMessage().text());
        assertEquals(new TokenUsage(3, 4), response.tokenUsage());
        assertEquals(FinishReason.LENGTH, response.finishReason());
    }

    @Test
    void whatCannotBeHonouredIsRefused() {
        ChatRequest hello = ChatRequest.builder().messages(UserMessage.from("hello")).build();
        for (ChatRequest.Builder request :
                List.of(
                        ChatRequest.builder()
                                .messages(hello.messages())
                                .responseFormat(ResponseFormat.JSON),
                        ChatRequest.builder().messages(hello.messages()).presencePenalty(1.0),
                        ChatRequest.builder()
                                .messages(hello.messages())
                                .toolSpecifications(ToolSpecification.builder().name("t").build()),
                        ChatRequest.builder()
                                .messages(
                                        UserMessage.from(
                                                ImageContent.from("AA==", "image/png"))))) {
            assertThrows(UnsupportedFeatureException.class, () -> CHAT.chat(request.build()));
        }
    }

    @Test
    void aFailureInMidStreamReachesTheHandler() {
        var done = end(plain.answer("now fail").onPartialResponse(piece -> {}));
        assertTrue(
                assertThrows(ExecutionException.class, done::get)
                        .getMessage()
                        .contains("as asked"));
    }

    @Test
    void cancellingStopsTheModel() throws Exception {
        var cancelled = new CompletableFuture<Object>();
        var done =
                end(
                        plain.answer("endless")
                                .onPartialResponseWithContext(
                                        (piece, context) -> {
                                            context.streamingHandle().cancel();
                                            cancelled.complete(piece);
                                        }));
        cancelled.get();
        awaitNoneRunning();
        assertFalse(done.isDone());
    }

    @Test
    void aPublisherGivesWhatIsAskedForAndStopsWhenCancelled() throws Exception {
        assertEquals("user: a b ", firstOf("a b", 9).get());
        assertEquals("on on on ", firstOf("endless", 3).get());
        awaitNoneRunning();
    }

    @Test
    void aScanIsParsed(@TempDir Path folder) throws Exception {
        try (var parser = new NDBridgeOcrParser(Fixtures.ocr(folder))) {
            Path file = folder.resolve("scan.pdf");
            Document document = FileSystemDocumentLoader.loadDocument(file, parser);
            assertEquals(
                    "The office opens\nParking is free", document.text().replaceAll("\n+", "\n"));
            var blank = new ByteArrayInputStream(Files.readAllBytes(folder.resolve("blank.png")));
            assertThrows(BlankDocumentException.class, () -> parser.parse(blank));
            assertThrows(
                    IllegalArgumentException.class,
                    () -> parser.parse(new ByteArrayInputStream(new byte[9])));
        }
    }

    @Test
    @Tag("large")
    void theExampleAnswersWithRealModels() {
        String answer = Fixtures.printedBy(() -> Retrieval.main(new String[] {Fixtures.QUESTION}));
        assertTrue(answer.toLowerCase().contains("marmalade"), answer);
        try (var chat = new NDBridgeChatModel(Fixtures.CHAT)) {
            var request =
                    ChatRequest.builder()
                            .messages(UserMessage.from("Tell a story."))
                            .temperature(0.0)
                            .topK(5)
                            .stopSequences(List.of("#"));
            ChatResponse response = chat.chat(request.maxOutputTokens(3).build());
            assertEquals(3, response.tokenUsage().outputTokenCount());
            assertEquals(FinishReason.LENGTH, response.finishReason());
        }
    }

    private static CompletableFuture<ChatResponse> end(TokenStream stream) {
        var done = new CompletableFuture<ChatResponse>();
        stream.onCompleteResponse(done::complete).onError(done::completeExceptionally).start();
        return done;
    }

    private static void awaitNoneRunning() throws InterruptedException {
        while (!CHAT.chat("running?").equals("0")) {
            Thread.sleep(10);
        }
    }

    private static CompletableFuture<String> firstOf(String message, int count) {
        var done = new CompletableFuture<String>();
        List<String> pieces = new ArrayList<>();
        CHAT.streaming()
                .chat(message)
                .subscribe(
                        new Flow.Subscriber<>() {
                            private Flow.Subscription subscription;

                            @Override
                            public void onSubscribe(Flow.Subscription given) {
                                subscription = given;
                                given.request(count);
                            }

                            @Override
                            public void onNext(String piece) {
                                pieces.add(piece);
                                if (pieces.size() == count) {
                                    subscription.cancel();
                                    onComplete();
                                }
                            }

                            @Override
                            public void onError(Throwable error) {
                                done.completeExceptionally(error);
                            }

                            @Override
                            public void onComplete() {
                                done.complete(String.join("", pieces));
                            }
                        });
        return done;
    }
}
