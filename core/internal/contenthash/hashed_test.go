package contenthash

import (
	"bytes"
	"errors"
	"io"
	"testing"
)

func TestContentThatChangedSinceItWasHashedIsNotRead(t *testing.T) {
	content := bytes.Repeat([]byte("0123456789"), blockBytes/4)
	hashed, err := Read(t.Context(), bytes.NewReader(content), int64(len(content)))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(io.NewSectionReader(hashed, 3, 1<<30)); err != nil || !bytes.Equal(got, content[3:]) {
		t.Fatalf("read %d bytes: %v", len(got), err)
	}
	content[blockBytes+1] = 'x'
	if _, err := io.ReadAll(io.NewSectionReader(hashed, 0, 1<<30)); !errors.Is(err, errChanged) {
		t.Errorf("got %v", err)
	}
}
