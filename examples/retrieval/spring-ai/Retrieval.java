import org.ndbridge.springai.NDBridgeChatModel;
import org.ndbridge.springai.NDBridgeEmbeddingModel;
import org.ndbridge.springai.NDBridgeReranker;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.document.Document;
import org.springframework.ai.embedding.EmbeddingModel;
import org.springframework.ai.rag.advisor.RetrievalAugmentationAdvisor;
import org.springframework.ai.rag.postretrieval.document.DocumentPostProcessor;
import org.springframework.ai.rag.retrieval.search.VectorStoreDocumentRetriever;
import org.springframework.ai.vectorstore.SimpleVectorStore;

import java.util.List;

/** Answers a question from a few notes: finds the likely ones, reranks them, and streams. */
public final class Retrieval {

    private static final List<String> NOTES =
            List.of(
                    "The office opens at nine, and closes at five.",
                    "The wifi password is marmalade.",
                    "Parking is free behind the bakery.",
                    "The printer is on the second floor.");

    private Retrieval() {}

    /** Takes the question. */
    public static void main(String[] args) {
        try (var embedder = new NDBridgeEmbeddingModel("hf://Xenova/all-MiniLM-L6-v2");
                var reranker = new NDBridgeReranker("hf://cross-encoder/ms-marco-MiniLM-L6-v2", 1);
                var chat = new NDBridgeChatModel("hf://HuggingFaceTB/SmolLM2-135M-Instruct")) {
            ChatClient client = client(embedder, reranker, chat);
            client.prompt(args[0]).stream().content().doOnNext(System.out::print).blockLast();
        }
    }

    static ChatClient client(
            EmbeddingModel embedder, DocumentPostProcessor reranker, ChatModel chat) {
        var store = SimpleVectorStore.builder(embedder).build();
        store.add(NOTES.stream().map(Document::new).toList());
        var search = VectorStoreDocumentRetriever.builder().vectorStore(store).topK(3).build();
        return ChatClient.builder(chat)
                .defaultAdvisors(
                        RetrievalAugmentationAdvisor.builder()
                                .documentRetriever(search)
                                .documentPostProcessors(reranker)
                                .taskExecutor(Runnable::run) // Its own would keep the JVM alive.
                                .build())
                .build();
    }
}
