import dev.langchain4j.data.document.Document;
import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.model.chat.StreamingChatModel;
import dev.langchain4j.model.embedding.EmbeddingModel;
import dev.langchain4j.model.scoring.ScoringModel;
import dev.langchain4j.rag.DefaultRetrievalAugmentor;
import dev.langchain4j.rag.content.aggregator.ReRankingContentAggregator;
import dev.langchain4j.rag.content.retriever.EmbeddingStoreContentRetriever;
import dev.langchain4j.service.AiServices;
import dev.langchain4j.service.TokenStream;
import dev.langchain4j.store.embedding.EmbeddingStoreIngestor;
import dev.langchain4j.store.embedding.inmemory.InMemoryEmbeddingStore;

import org.ndbridge.langchain4j.NDBridgeChatModel;
import org.ndbridge.langchain4j.NDBridgeEmbeddingModel;
import org.ndbridge.langchain4j.NDBridgeScoringModel;

import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Answers a question from a few notes: finds the likely ones, reranks them, and streams. */
public final class Retrieval {

    private static final List<String> NOTES =
            List.of(
                    "The office opens at nine, and closes at five.",
                    "The wifi password is marmalade.",
                    "Parking is free behind the bakery.",
                    "The printer is on the second floor.");

    /** LangChain4j implements this. */
    interface Assistant {
        TokenStream answer(String question);
    }

    private Retrieval() {}

    /** Takes the question. */
    public static void main(String[] args) {
        try (var embedder = new NDBridgeEmbeddingModel("hf://Xenova/all-MiniLM-L6-v2");
                var reranker =
                        new NDBridgeScoringModel("hf://cross-encoder/ms-marco-MiniLM-L6-v2");
                var chat = new NDBridgeChatModel("hf://HuggingFaceTB/SmolLM2-135M-Instruct")) {
            var done = new CompletableFuture<Object>();
            assistant(embedder, reranker, chat.streaming())
                    .answer(args[0])
                    .onPartialResponse(System.out::print)
                    .onCompleteResponse(done::complete)
                    .onError(done::completeExceptionally)
                    .start();
            done.join();
        }
    }

    static Assistant assistant(
            EmbeddingModel embedder, ScoringModel reranker, StreamingChatModel chat) {
        var store = new InMemoryEmbeddingStore<TextSegment>();
        EmbeddingStoreIngestor.builder()
                .embeddingModel(embedder)
                .embeddingStore(store)
                .build()
                .ingest(NOTES.stream().map(Document::from).toList());
        var search = new EmbeddingStoreContentRetriever(store, embedder, 3);
        var best = ReRankingContentAggregator.builder().scoringModel(reranker).maxResults(1);
        return AiServices.builder(Assistant.class)
                .streamingChatModel(chat)
                .retrievalAugmentor(
                        DefaultRetrievalAugmentor.builder()
                                .contentRetriever(search)
                                .contentAggregator(best.build())
                                .build())
                .build();
    }
}
