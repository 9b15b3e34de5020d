"""Stands in for a chat model, which needs torch. It repeats what it was given, word by word."""

import itertools


def load(model_dir, options):
    running = set()

    def chat(messages, detail, **settings):
        said = " ".join(f"{message['role']}: {message['content']}" for message in messages)
        if said == "user: running?":
            yield str(len(running))
            return
        running.add(token := object())
        try:
            words = itertools.repeat("on") if said == "user: endless" else said.split()
            for word in words:
                if word == "fail":
                    raise ValueError("as asked")
                yield f"{word} "
            yield from (f"{key}={settings[key]} " for key in sorted(settings))
            reason = "length" if "maxNewTokens" in settings else "stop"
            yield {"promptTokens": 3, "newTokens": 4, "finishReason": reason}
        finally:
            running.remove(token)

    return chat
