"""Fine-tune a small language model on its own output, and save each generation's corpus.

    pip install torch transformers      # in an environment of their own
    python examples/neural_lineage.py HUMAN.txt FOLDER

HUMAN.txt has one document a line. The script writes FOLDER/ARM/seedK/genN.jsonl, and the arms'
design as FOLDER/arms.toml. Corpus 0 is human, and the arms of one seed share it. Each generation
starts again from the pretrained weights, trains for one epoch, and writes with no prompt. The arms:

    replace      the next corpus is all the model's
    freshNN      NN% of it is human text that no model has seen
    reuseNN      NN% of it is drawn again from corpus 0
    accumulate   it is all the model's, which trained on one corpus's worth of everything so far

A generation takes a few minutes on one core. A GPU is used if there is one.
"""

import argparse
import copy
import json
import re
from pathlib import Path
from typing import NamedTuple

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
PRECISION = torch.bfloat16 if DEVICE == "cuda" else torch.float32  # most processors lack the first
LEARNING_RATE, BATCH = 1e-4, 16
AT_ONCE = 256  # texts written together, which bounds the memory


class Arm(NamedTuple):
    name: str
    human_share: float

    def declaration(self):
        lines = [f"[{self.name}]", f"synthetic_share = {1 - self.human_share:g}"]
        if self.name == "accumulate":
            lines.append('data = "accumulate-subsample"')
        if self.name.startswith("reuse"):
            lines.append('human_text = "reuse"')
        return "\n".join(lines) + "\n"


def arm(name):
    if not (found := re.fullmatch(r"replace|accumulate|(?:fresh|reuse)(\d\d?)", name)):
        raise ValueError(name)
    return Arm(name, int(found[1] or 0) / 100)


def shuffled(texts):
    return texts[torch.randperm(len(texts))]


def fine_tuned(pretrained, texts):
    """A copy of the model after one pass over the texts, which are rows of token ids."""
    model = copy.deepcopy(pretrained).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=LEARNING_RATE, fused=True)
    opened = torch.nn.functional.pad(texts, (1, 0), value=model.config.eos_token_id)
    for batch in shuffled(opened).to(DEVICE).split(BATCH):
        optimizer.zero_grad()
        with torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda"):
            loss = model(input_ids=batch, labels=batch).loss
        loss.backward()
        optimizer.step()
    return model.eval().to(PRECISION)


def written(model, number, options):
    """That many texts from the model, all of full length."""
    end = model.config.eos_token_id
    batches = [
        model.generate(
            prompts,
            attention_mask=torch.ones_like(prompts),
            do_sample=True,
            temperature=options.temperature,
            top_p=options.top_p,
            top_k=options.top_k,
            max_new_tokens=options.length,
            suppress_tokens=[end],
            pad_token_id=end,
        )
        for prompts in torch.full((number, 1), end, device=DEVICE).split(AT_ONCE)
    ]
    return torch.cat(batches)[:, 1:].cpu()


def lineage(pretrained, human, arm, seed, options):
    """Each generation's corpus in turn."""
    torch.manual_seed(seed)
    human, size = shuffled(human), options.texts
    added = round(arm.human_share * size)
    corpora, unused = [human[:size]], human[size:]
    yield corpora[0]
    for _ in range(options.generations):
        seen = shuffled(torch.cat(corpora))[:size] if arm.name == "accumulate" else corpora[-1]
        synthetic = written(fine_tuned(pretrained, seen), size - added, options)
        pool = shuffled(corpora[0]) if arm.name.startswith("reuse") else unused
        corpora.append(shuffled(torch.cat([synthetic, pool[:added]])))
        unused = unused[added:]
        yield corpora[-1]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    option = parser.add_argument
    option("human", type=Path, help="a text file with one document a line")
    option("folder", type=Path, help="where to write: a folder that does not exist yet")
    option("--model", default="distilbert/distilgpt2", help="its name on Hugging Face, or a folder")
    usual = [arm("replace"), arm("fresh30"), arm("accumulate")]
    option("--arms", type=arm, nargs="+", default=usual, help="default: replace fresh30 accumulate")
    for name, default, meaning in [
        ("--seeds", 3, "runs of each arm"),
        ("--generations", 8, "models in each run"),
        ("--texts", 256, "texts in a corpus"),
        ("--length", 64, "tokens in a text"),
        ("--temperature", 0.93, "of the sampler"),
        ("--top-p", 1.0, "1 keeps every token"),
        ("--top-k", 0, "0 keeps every token"),
    ]:
        option(name, type=type(default), default=default, help=f"{meaning} (default {default})")
    options = parser.parse_args()
    if options.folder.exists() or not options.human.is_file():
        parser.error("give a text file that exists, and a folder that does not")

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    documents = options.human.read_text(encoding="utf-8").splitlines()
    tokens = torch.tensor([t for line in documents for t in tokenizer.encode(line, verbose=False)])
    human = tokens[: len(tokens) - len(tokens) % options.length].view(-1, options.length)
    fresh = max(arm.human_share * arm.name.startswith("fresh") for arm in options.arms)
    if len(human) < (needed := options.texts + options.generations * round(fresh * options.texts)):
        parser.error(f"{options.human} makes {len(human)} texts, and these arms need {needed}")

    pretrained = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32).to(DEVICE)
    options.folder.mkdir(parents=True)
    design = "\n".join(arm.declaration() for arm in options.arms)
    (options.folder / "arms.toml").write_text(design, encoding="utf-8")
    for seed in range(options.seeds):
        for each in options.arms:
            place = options.folder / each.name / f"seed{seed}"
            place.mkdir(parents=True)
            for n, corpus in enumerate(lineage(pretrained, human, each, seed, options)):
                texts = tokenizer.batch_decode(corpus)
                lines = [json.dumps({"text": text}) + "\n" for text in texts]
                (place / f"gen{n}.jsonl").write_text("".join(lines), encoding="utf-8")
                print(f"{place}/gen{n}: {len(corpus.unique())} distinct tokens", flush=True)


if __name__ == "__main__":
    main()
