"""Chats by SmolLM2. Each session is one conversation, and caches what the model has read of it."""

from collections.abc import Iterator

from huggingface_hub import hf_hub_download
from llama import Cache, Llama
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Assistant:
    def __init__(self, max_tokens: int) -> None:
        files = "config.json", "model.safetensors", "tokenizer.json"
        config, weights, tokenizer = (hf_hub_download(REPOSITORY, file) for file in files)
        self.llama = Llama(config, weights)
        self.tokenizer = Tokenizer.from_file(tokenizer).compile()
        self.max_tokens = max_tokens

    def session(self) -> "Conversation":
        return Conversation(self)


class Conversation:
    def __init__(self, assistant: Assistant) -> None:
        self._assistant = assistant
        self._cache: Cache = {}
        self._length = 0
        self._unread: list[int] = []

    def __call__(self, message: str) -> Iterator[str]:
        """Yields the answer, a token at a time."""
        tokenizer, llama = self._assistant.tokenizer, self._assistant.llama
        before = "" if self._length else "<|im_start|>system\nYou are a helpful assistant."
        turn = f"{before}<|im_end|>\n<|im_start|>user\n{message}<|im_end|>\n<|im_start|>assistant\n"
        tokens = list(tokenizer.encode(turn).ids)
        room = llama.config["max_position_embeddings"] - self._assistant.max_tokens
        if self._length + len(tokens) >= room:
            raise ValueError(f"a conversation can have at most {room} tokens")
        self._unread += tokens
        decoder = DecodeStream(tokenizer)
        for _ in range(self._assistant.max_tokens):
            token = int(llama.read(self._unread, self._cache).argmax())
            self._length += len(self._unread)
            self._unread = [] if token == llama.config["eos_token_id"] else [token]
            if not self._unread:
                return
            if text := decoder.step(token):  # A token may be only part of a character.
                yield text


def load(model_dir: str, options: dict[str, str]) -> Assistant:
    return Assistant(int(options.get("max_tokens", 200)))
