package pdfium

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/hostkeep/hostkeep/ports"
)

const (
	// blockBytes is how much of the file a worker gets at a time.
	blockBytes = 256 << 10
	// maxMessageBytes bounds what a worker can make Hostkeep hold.
	maxMessageBytes = 32 << 20
	boxBytes        = 16
)

// request is for a worker. An empty one comes with the block that the worker asked for.
type request struct {
	// Open is the size of the next document.
	Open int64 `json:",omitempty"`
	// Page asks for a page's text, or with Pixels for its picture.
	Page, Pixels int `json:",omitempty"`
}

// reply is from a worker, which sends an empty one when it is ready.
type reply struct {
	// Block asks for the bytes at an offset, and the answer comes later.
	Block *int64 `json:",omitempty"`
	// Encrypted and Damaged say why there is no answer.
	Encrypted, Damaged bool `json:",omitempty"`
	Pages              int  `json:",omitempty"`
	// Lines and Filled have their words between spaces. The words' boxes are the payload.
	Lines, Filled, Comments []string `json:",omitempty"`
}

// textReply encodes a page's text. The boxes go as binary, since JSON would take longer than finding them did.
func textReply(text ports.PDFText) (r reply, boxes []byte) {
	join := func(lines [][]ports.PDFWord) (joined []string) {
		for _, line := range lines {
			words := make([]string, len(line))
			for i, word := range line {
				words[i] = word.Text
				for _, edge := range [...]float32{word.Left, word.Right, word.Bottom, word.Top} {
					boxes = binary.LittleEndian.AppendUint32(boxes, math.Float32bits(edge))
				}
			}
			joined = append(joined, strings.Join(words, " "))
		}
		return joined
	}
	r = reply{Lines: join(text.Lines), Filled: join(text.Filled), Comments: text.Comments}
	return r, boxes
}

// text undoes textReply.
func (r reply) text(boxes []byte) (text ports.PDFText, err error) {
	edge := func(i int) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(boxes[4*i:])) }
	split := func(joined []string) (lines [][]ports.PDFWord) {
		for _, line := range joined {
			count := strings.Count(line, " ") + 1
			if len(boxes) < count*boxBytes {
				err = ports.ErrPDFDamaged
				return nil
			}
			words := make([]ports.PDFWord, 0, count)
			for word := range strings.SplitSeq(line, " ") {
				box := ports.PDFBox{Left: edge(0), Right: edge(1), Bottom: edge(2), Top: edge(3)}
				words = append(words, ports.PDFWord{Text: word, PDFBox: box})
				boxes = boxes[boxBytes:]
			}
			lines = append(lines, words)
		}
		return lines
	}
	text = ports.PDFText{Lines: split(r.Lines), Filled: split(r.Filled), Comments: r.Comments}
	return text, err
}

// wire carries messages both ways. Each is two lengths, then that much JSON, then that much payload.
type wire struct {
	in  *bufio.Reader
	out *bufio.Writer
}

func newWire(in io.Reader, out io.Writer) wire {
	const bufferBytes = 64 << 10
	return wire{bufio.NewReaderSize(in, bufferBytes), bufio.NewWriterSize(out, bufferBytes)}
}

func (w wire) send(message any, payload []byte) error {
	encoded, err := json.Marshal(message)
	if err != nil {
		return err
	}
	// Flush reports a write that failed.
	_ = binary.Write(w.out, binary.LittleEndian, []uint32{uint32(len(encoded)), uint32(len(payload))})
	_, _ = w.out.Write(encoded)
	_, _ = w.out.Write(payload)
	return w.out.Flush()
}

func (w wire) receive(message any) (payload []byte, err error) {
	lengths := make([]uint32, 2)
	if err := binary.Read(w.in, binary.LittleEndian, lengths); err != nil {
		return nil, err
	}
	if uint64(lengths[0])+uint64(lengths[1]) > maxMessageBytes {
		return nil, errors.New("the message is too long")
	}
	both := make([]byte, lengths[0]+lengths[1])
	if _, err := io.ReadFull(w.in, both); err != nil {
		return nil, err
	}
	return both[lengths[0]:], json.Unmarshal(both[:lengths[0]], message)
}
