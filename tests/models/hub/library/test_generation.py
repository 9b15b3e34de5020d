"""Generation gives what transformers' `generate` gives, whole and piece by piece."""

import threading

import pytest
import transformers

import ndbridge
from support import hub, output_of, python_command, run

CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Say 北京 😀"}]


def generated(name, kind, prompt, **how):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = getattr(transformers, kind).from_pretrained(name)
    if isinstance(prompt, list):
        inputs = tokenizer.apply_chat_template(
            prompt, add_generation_prompt=True, return_tensors="pt"
        )
    else:
        inputs = tokenizer(prompt, return_tensors="pt") if prompt or "t5" in name else {}
    start = 0 if model.config.is_encoder_decoder or not inputs else inputs["input_ids"].shape[1]
    return tokenizer.decode(model.generate(**inputs, **how)[0, start:], skip_special_tokens=True)


@pytest.fixture(scope="module")
def model():
    with ndbridge.load_model(f"hf://{hub.CHAT}", arguments={"maxNewTokens": 6}) as loaded:
        yield loaded


@pytest.mark.parametrize("prompt", [CHAT, "Москва —", ""], ids=["chat", "text", "empty"])
def test_whole_and_streamed(model, prompt):
    expected = generated(hub.CHAT, "AutoModelForCausalLM", prompt, max_new_tokens=6)
    pieces = list(model.stream(prompt))
    assert model.predict(prompt) == "".join(pieces) == expected
    assert len(pieces) > 1


def test_settings_of_one_call(model):
    count = "one, two, three, four,"
    assert model.batch_predict([count, count]) == [" five, six, seven,"] * 2
    *pieces, detail = model.stream(count, stop=["x, s"], detail=True)
    assert "".join(pieces) == " five, si"
    assert detail == {
        "text": " five, si",
        "promptTokens": 8,
        "newTokens": 5,
        "finishReason": "stop",
    }
    assert model.predict(count, max_new_tokens=1, detail=True)["finishReason"] == "length"
    assert len({model.predict(count, temperature=50, top_k=0, max_new_tokens=2) for _ in "abc"}) > 1
    assert model.predict("Hi", chat=True) == model.predict([{"role": "USER", "content": "Hi"}])


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        (hub.LONG * 20, "has .* tokens, and the model has room for 8192"),
        (["Hi"], "a message has a role and a content"),
        ([], "at least one message"),
    ],
    ids=["long", "texts", "none"],
)
def test_a_bad_prompt_is_refused_at_once(model, prompt, message):
    with pytest.raises(ValueError, match=message):
        model.stream(prompt)


def test_streams_take_turns_and_one_that_is_closed_stops(model):
    first, second = model.stream("one, two,", max_new_tokens=5000), model.stream("a, b, c,")
    assert [next(first), next(second), next(first), next(second)] == [" three", " d", ",", ","]
    first.close(), second.close()
    assert "ndbridge-generate" not in [thread.name for thread in threading.enumerate()]


def test_a_call_that_has_timed_out_frees_the_model():
    with ndbridge.load_model(f"hf://{hub.CHAT}", options={"timeout": 5}) as model:
        with pytest.raises(TimeoutError):
            model.predict("one, two,", min_new_tokens=8000, max_new_tokens=8000)
        assert model.predict("one, two,", max_new_tokens=1) == " three"


def test_java_streams_a_conversation(model, java):
    messages = java("java.util.ArrayList")([java("java.util.HashMap")(x) for x in CHAT])
    call = java("java.util.Map").of(
        "messages", messages, "maxNewTokens", java("java.lang.Integer")(6)
    )
    with hub.predictor(f"hf://{hub.CHAT}", "Map", "Stream") as predictor:
        assert "".join(map(str, predictor.predict(call).toList())) == model.predict(CHAT)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("google/flan-t5-small", "AutoModelForSeq2SeqLM"),
        ("distilbert/distilgpt2", "AutoModelForCausalLM"),
    ],
)
def test_other_kinds_of_network(large, name, kind):
    with ndbridge.load_model(f"hf://{name}") as model:
        for prompt in ("translate English to German: How old are you?", "", hub.LONG):
            for beams in (1, 2):
                how = {"max_new_tokens": 8, "num_beams": beams}
                assert "".join(model.stream(prompt, **how)) == generated(name, kind, prompt, **how)
        if "gpt2" in name:
            assert model.predict(" a" * 1020, detail=True)["newTokens"] == 4


def test_a_script_may_end_while_a_stream_is_open(large):
    script = f"""
        import sys, ndbridge
        model = ndbridge.load_model("hf://{hub.CHAT}", options={{"workers": sys.argv[1]}})
        pieces = model.stream("one, two,")
        print(next(pieces))
    """
    for workers in "01":
        assert output_of(run(*python_command(script, workers))) == " three\n"
