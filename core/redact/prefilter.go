package redact

import "math/bits"

// nextTokenRun is [alphabet.nextRun] for the runs that can hold a token. Every
// read passes through here, and a loop over single bytes would mispredict a branch at each word.
func nextTokenRun(text string, from int) Span {
	for from = skipShortRuns(text, from); from+shortestToken <= len(text); from = skipShortRuns(text, from) {
		length := tokenAlphabet.leading(text[from:])
		if length >= shortestToken {
			return Span{from, from + length}
		}
		from += length + 1
	}
	return Span{len(text), len(text)}
}

// skipShortRuns returns a place before which no run of [shortestToken] bytes starts.
// It keeps one bit for each of the last 64 bytes, and takes in 32 at a time.
func skipShortRuns(text string, from int) int {
	var recent uint64
	at := from
	for ; at+32 <= len(text); at += 32 {
		block := text[at : at+32]
		low := tokenBits(word(block)) | tokenBits(word(block[8:]))<<8
		high := tokenBits(word(block[16:])) | tokenBits(word(block[24:]))<<8
		recent = recent>>32 | low<<32 | high<<48
		// A bit stays set only if the 1+2+4+8+4 after it are set too, which makes 20 in a row.
		starts := recent & (recent >> 1)
		starts &= starts >> 2
		starts &= starts >> 4
		starts &= starts >> 8
		starts &= starts >> 4
		if starts != 0 {
			return at - 32 + bits.TrailingZeros64(starts)
		}
	}
	return at - bits.LeadingZeros64(^recent)
}

// tokenBits has a bit for each of eight bytes that may be in [tokenAlphabet]: it is from "+" up, and neither "," nor ".".
func tokenBits(word uint64) uint64 {
	const each, gather = 0x0101010101010101, 0x0002040810204081
	word &= 0x7f * each
	fromPlus := word + (0x80-'+')*each
	notStop := ((word | 2*each) ^ '.'*each) + 0x7f*each
	return (fromPlus & notStop & (0x80 * each)) * gather >> 56
}

// word reads eight bytes as a little-endian number. It compiles to one load.
func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
