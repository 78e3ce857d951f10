"""Tiny entailment models with random weights, as transformers saves them."""

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModelForSequenceClassification

from tests.tiny import CORPUS

LABELS = ("contradiction", "neutral", "entailment")
SPECIAL = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
ENCODER = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
SHAPES = {
    "bart": {"d_model": 32, "init_std": 0.3}
    | {f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in (("layers", 1), ("ffn_dim", 64))},
    "bert": ENCODER | {"initializer_range": 0.3},
    "roberta": ENCODER | {"initializer_range": 0.3, "type_vocab_size": 1, "max_position_embeddings": 130},
    "deberta-v2": ENCODER | {"initializer_range": 0.3, "relative_attention": True, "pooler_hidden_size": 32},
}


def build_tokenizer(kind):
    """BERT marks its second text with a token type. SentencePiece lists special tokens among its own pieces."""
    sentencepiece = kind == "deberta-v2"
    tokenizer = Tokenizer(models.Unigram() if sentencepiece else models.BPE())
    options = {"special_tokens": SPECIAL, "show_progress": False}
    if sentencepiece:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
        trainer = trainers.UnigramTrainer(unk_token="<unk>", **options)
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **options)
    tokenizer.train_from_iterator(CORPUS, trainer)
    pair = "<s> $A </s> $B:1 </s>:1" if kind == "bert" else "<s> $A </s> </s> $B </s>"
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", pair, [("<s>", 0), ("</s>", 2)])
    return tokenizer


def write_nli(folder, kind="bart", labels=LABELS):
    """Returns a function from a premise and a hypothesis to transformers' own logits."""
    tokenizer = build_tokenizer(kind)
    config = AutoConfig.for_model(
        kind,
        vocab_size=tokenizer.get_vocab_size(),
        id2label=dict(enumerate(labels)),
        pad_token_id=1,
        **{"max_position_embeddings": 128} | SHAPES[kind],
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = AutoModelForSequenceClassification.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))

    @torch.no_grad()
    def reference(premise, hypothesis):
        pair = tokenizer.encode(premise, hypothesis)
        types = {"token_type_ids": torch.tensor([pair.type_ids])} if kind == "bert" else {}
        return model(torch.tensor([pair.ids]), **types).logits[0].tolist()

    return reference
