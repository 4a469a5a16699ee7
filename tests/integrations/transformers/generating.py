from tests.support.models import gpt2, smollm


def go_on(**options):
    return gpt2().model.generate(**gpt2().encode("Once upon a time"), **options)


def token(text, loaded=smollm):
    (only,) = loaded().tokenizer.encode(text)
    return only
