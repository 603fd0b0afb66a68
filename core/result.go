package core

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/text"
)

// Result is a finished call, ready for any wire. Its text is valid UTF-8.
type Result struct {
	// Blocks are the payload and then, if there are facts, one block of "key: value" lines.
	Blocks []Block
	// HasFacts says that the last block holds the facts.
	HasFacts bool
	// Refusal is empty unless the call was refused.
	Refusal refusal.Code

	refused *refusal.Error
}

// Err is the result's refusal, without its facts, or nil if the call was served.
func (r Result) Err() error {
	if r.Refusal == "" {
		return nil
	}
	refused := *cmp.Or(r.refused, &refusal.Error{Code: r.Refusal})
	refused.Message, refused.Facts = strings.TrimPrefix(r.Blocks[0].Text, string(r.Refusal)+": "), nil
	return &refused
}

const (
	// factBytes is the part of an answer that a payload leaves for the facts.
	factBytes = 2 << 10
	// longestFact is what is left of a long fact when not all of them fit.
	longestFact = 400
)

// payloadBytes is what a limit on the whole answer leaves for the payload. A
// limit too small to share keeps its payload, and the facts come on top.
func payloadBytes(limit int) int { return max(limit-factBytes, min(limit, factBytes)) }

// result fits the answer in a payload of budget bytes and the room for facts.
// Each may use what the other leaves.
func (a Answer) result(budget int) Result {
	blocks := slices.Clone(a.Payload)
	size := 0
	for i, block := range blocks {
		blocks[i].Text = text.Valid(block.Text)
		size += len(blocks[i].Text)
	}
	whole := budget + factBytes
	facts := factBlock(a.Facts, whole-min(size, budget))
	if size+len(facts) > whole {
		kept := slices.Clone(a.Facts)
		lostLines := cutBlocks(blocks, budget)
		if lostLines {
			// A client that went on from next_offset would skip the lines that were cut.
			kept = slices.DeleteFunc(kept, func(fact refusal.Fact) bool { return fact.Key == "next_offset" })
		}
		warning := refusal.Fact{Key: "note", Value: "the answer was cut at limits.answer_bytes; ask for less"}
		facts = factBlock(slices.Insert(kept, 0, warning), factBytes)
	}
	if facts != "" {
		blocks = append(blocks, Block{Text: facts})
	}
	return Result{Blocks: blocks, HasFacts: facts != ""}
}

// cutBlocks keeps the first budget bytes of text, and reports whether more than the end of one line was lost.
func cutBlocks(blocks []Block, budget int) (lostLines bool) {
	for i, block := range blocks {
		kept := text.Cut(block.Text, budget)
		if len(kept) == len(block.Text) {
			budget -= len(kept)
			continue
		}
		lost := strings.TrimSuffix(block.Text[len(kept):], "\n")
		lostLines = lostLines || kept == "" || strings.HasSuffix(kept, "\n") || strings.Contains(lost, "\n")
		blocks[i].Text, budget = kept, 0
	}
	return lostLines
}

// factBlock writes the facts in at most room bytes. If they do not all fit,
// long ones are shortened, and notes go last, so that they are the first to be cut.
func factBlock(facts []refusal.Fact, room int) string {
	var all, needed, notes []string
	for _, fact := range facts {
		line := text.Valid(fact.Key + ": " + strings.ReplaceAll(fact.Value, "\n", " "))
		all = append(all, line)
		if len(line) > longestFact {
			line = text.Cut(line, longestFact) + "…"
		}
		if fact.Key == "note" {
			notes = append(notes, line)
		} else {
			needed = append(needed, line)
		}
	}
	if block := strings.Join(all, "\n"); len(block) <= room {
		return block
	}
	shortened := strings.Join(append(needed, notes...), "\n")
	if len(shortened) <= room {
		return shortened
	}
	const leftOut = "note: more facts did not fit in limits.answer_bytes; ask for less to see them"
	return text.Cut(shortened, room-len(leftOut)) + leftOut
}

func refusedResult(refused *refusal.Error, budget int) Result {
	result := Answer{Payload: []Block{{Text: refused.Error()}}, Facts: refused.Facts}.result(budget)
	result.Refusal, result.refused = refused.Code, refused
	return result
}
