"""Text from distilgpt2 with and without SynthID-Text, for `interlock panel`.

    python benchmarks/synthid.py FOLDER

It needs torch and transformers, which interlock does not install. It writes marked.jsonl,
unmarked.jsonl and a second unmarked sample, control.jsonl.
"""

import json
import sys
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, SynthIDTextWatermarkLogitsProcessor

GENERATIONS, LENGTH, TOP_K, TEMPERATURE, LAYERS = 10, 32, 100, 0.7, 30
PROMPTS = """\
The harbour authority announced|My grandmother's kitchen always|To prune an apple tree,
The trial was adjourned after|Astronomers have long suspected|In the final minutes of the match,
The recipe calls for|When the glacier retreated,|The senator refused to|A good violin is made from
The patient was admitted with|Our new database engine|The dragon looked down at|Prices rose because
The museum's oldest exhibit|Bees find their way by|After the earthquake, engineers
The novel opens in|To repair a bicycle chain,|The treaty of 1648|Her first album was
The bacteria survive by|Travellers to Morocco should|The detective noticed that
Teachers in rural schools|The theorem says
A cold front will bring|The monastery was founded|Investors were surprised when|The film's villain
Volcanic soil is rich in|He opened the letter and|The city council voted|Medieval sailors feared
The new battery uses|Philosophers disagree about|The puppy would not|Wheat farmers expect
The spacecraft carried|In chess, the opening""".replace("\n", "|").split("|")


class OnCandidates(SynthIDTextWatermarkLogitsProcessor):
    """The same tournament, run on the top-k candidates alone: the rest have no probability."""

    def _compute_keys(self, context, indices):
        return super()._compute_keys(context, self.candidates)


@torch.inference_mode()
def generate(model, tokenizer, prompt, keys):
    """Three samples in one batch, of which the first is marked."""
    mark = OnCandidates(5, keys, 65_536, 0, 1_024, torch.device("cpu"))
    tokens = tokenizer(prompt, return_tensors="pt").input_ids.repeat(3 * GENERATIONS, 1)
    fed, cache = tokens, None
    for _ in range(LENGTH):
        step = model(fed, past_key_values=cache, use_cache=True, logits_to_keep=1)
        logits, cache = step.logits[:, -1], step.past_key_values
        logits[:, [tokenizer.eos_token_id, *tokenizer.convert_tokens_to_ids(["Ċ", "ĊĊ"])]] = -1e9
        scores, candidates = (logits / TEMPERATURE).topk(TOP_K)
        mark.candidates = candidates[:GENERATIONS]
        scores[:GENERATIONS] = mark(tokens[:GENERATIONS], scores[:GENERATIONS])
        fed = candidates.gather(1, torch.multinomial(scores.softmax(-1), 1))
        tokens = torch.cat([tokens, fed], dim=1)
    written = tokens[:, -LENGTH:]
    signal = mark.compute_g_values(written).float().mean((1, 2))
    return tokenizer.batch_decode(written), signal.tolist()


def main(folder):
    torch.manual_seed(0)
    keys = torch.randint(1_000, (LAYERS,)).tolist()
    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").eval()
    samples = {"marked": [], "unmarked": [], "control": []}
    for prompt in PROMPTS:
        for row, (text, signal) in enumerate(
            zip(*generate(model, tokenizer, prompt, keys), strict=True)
        ):
            name = list(samples)[row // GENERATIONS]
            samples[name].append({"prompt": prompt, "text": text, "mean_g": signal})
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in samples.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        print(f"{name}: mean g-value {sum(row['mean_g'] for row in rows) / len(rows):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
