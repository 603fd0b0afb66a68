package pdfium

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/jpeg"
	"io"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	faults "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	workerArgument = "hostkeep-pdf-worker"
	// memoryBytes is all that one document's instance can address.
	memoryBytes   = 768 << 20
	wasmPageBytes = 64 << 10
	// keptBlocks is how much of the file a worker caches, so that the engine's many small reads need no pipe.
	keptBlocks = 128
	// compiled is where in its working folder a worker keeps the compiled engine.
	compiled = "compiled"
)

// A worker takes over in an initializer, so that a program which embeds Hostkeep needs no code for it in main.
func init() { //nolint:gochecknoinits // See above.
	if len(os.Args) != 2 || os.Args[1] != workerArgument {
		return
	}
	// Growing an instance's memory leaves its earlier copies behind.
	debug.SetMemoryLimit(memoryBytes + memoryBytes/4)
	// An initializer's goroutine is tied to its thread, which makes every wait slower.
	stopped := make(chan error)
	go func() { stopped <- serve(newWire(os.Stdin, os.Stdout)) }()
	fmt.Fprintln(os.Stderr, <-stopped)
	os.Exit(1)
}

// serve is a worker's main loop. It ends at any error other than an encrypted or damaged document.
func serve(hostkeep wire) error {
	pool, err := loadEngine()
	if err != nil && os.RemoveAll(compiled) == nil {
		pool, err = loadEngine() // the cache may have been damaged
	}
	if err != nil {
		return err
	}
	r := &reader{pool: pool, hostkeep: hostkeep}
	for answer, payload := (reply{}), []byte(nil); ; {
		if err := hostkeep.send(answer, payload); err != nil {
			return err
		}
		var asked request
		if _, err := hostkeep.receive(&asked); err != nil {
			return err
		}
		answer, payload, err = r.answer(asked)
		answer.Encrypted = errors.Is(err, faults.ErrPassword) || errors.Is(err, faults.ErrSecurity)
		answer.Damaged = errors.Is(err, faults.ErrFormat) || errors.Is(err, faults.ErrFile) || errors.Is(err, faults.ErrPage)
		if err != nil && !answer.Encrypted && !answer.Damaged {
			return err
		}
	}
}

func loadEngine() (pdfium.Pool, error) {
	cache, err := wazero.NewCompilationCacheWithDir(compiled)
	if err != nil {
		return nil, err
	}
	return webassembly.Init(webassembly.Config{
		Context:  experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0)),
		MaxTotal: 1, Stdout: io.Discard, Stderr: io.Discard,
		// Left out, this would mount the whole disk.
		FSConfig: wazero.NewFSConfig(),
		RuntimeConfig: wazero.NewRuntimeConfig().WithCompilationCache(cache).WithMemoryLimitPages(memoryBytes / wasmPageBytes).
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling),
	})
}

// reader has one document open in an instance of the engine.
type reader struct {
	pool     pdfium.Pool
	hostkeep wire
	engine   pdfium.Pdfium
	document references.FPDF_DOCUMENT
	// form is empty until a page has a field.
	form references.FPDF_FORMHANDLE
}

func (r *reader) answer(asked request) (reply, []byte, error) {
	switch {
	case asked.Page == 0:
		pages, err := r.open(asked.Open)
		return reply{Pages: pages}, nil, err
	case asked.Pixels > 0:
		picture, err := r.picture(asked.Page-1, asked.Pixels)
		return reply{}, picture, err
	}
	text, err := r.text(asked.Page - 1)
	answer, boxes := textReply(text)
	return answer, boxes, err
}

// open takes a fresh instance, so that no document can see or alter the next.
func (r *reader) open(size int64) (pages int, err error) {
	if size == 0 {
		return 0, faults.ErrFormat
	}
	if r.engine != nil {
		_ = r.engine.Close() // its memory goes whatever state it is in
	}
	if r.engine, err = r.pool.GetInstanceWithContext(context.Background()); err != nil {
		return 0, err
	}
	file := &remoteFile{hostkeep: r.hostkeep, blocks: map[int64][]byte{}}
	opened, err := r.engine.OpenDocument(&requests.OpenDocument{FileReader: io.NewSectionReader(file, 0, size), FileReaderSize: size})
	if err != nil {
		return 0, err
	}
	r.document, r.form = opened.Document, ""
	count, err := r.engine.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: r.document})
	if err != nil {
		return 0, err
	}
	return count.PageCount, nil
}

// picture draws a page on white, as a JPEG.
func (r *reader) picture(index, pixels int) ([]byte, error) {
	drawn, err := r.engine.RenderPageInPixels(&requests.RenderPageInPixels{
		Page:  requests.Page{ByIndex: &requests.PageByIndex{Document: r.document, Index: index}},
		Width: pixels, Height: pixels, RenderFlags: enums.FPDF_RENDER_FLAG_ANNOT, RenderForm: true,
	})
	if err != nil {
		return nil, err
	}
	defer drawn.Cleanup()
	ink := drawn.Result.RenderedImage
	if coloured, is := ink.(*image.RGBA); is {
		// The engine does not multiply colours by their opacity, whatever the type says.
		ink = (*image.NRGBA)(coloured)
	}
	paper := image.NewRGBA(ink.Bounds())
	draw.Draw(paper, paper.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(paper, paper.Rect, ink, image.Point{}, draw.Over)
	var out bytes.Buffer
	err = jpeg.Encode(&out, paper, &jpeg.Options{Quality: 80})
	return out.Bytes(), err
}

// remoteFile reads the file that Hostkeep holds, by asking for its blocks.
type remoteFile struct {
	hostkeep wire
	blocks   map[int64][]byte
}

func (f *remoteFile) ReadAt(into []byte, offset int64) (n int, err error) {
	for n < len(into) {
		at := offset + int64(n)
		block, err := f.block(at - at%blockBytes)
		if err != nil {
			return n, err
		} else if int(at%blockBytes) >= len(block) {
			return n, io.EOF
		}
		n += copy(into[n:], block[at%blockBytes:])
	}
	return n, nil
}

func (f *remoteFile) block(start int64) (block []byte, err error) {
	if block, kept := f.blocks[start]; kept {
		return block, nil
	}
	if len(f.blocks) == keptBlocks {
		clear(f.blocks)
	}
	if err = f.hostkeep.send(reply{Block: &start}, nil); err == nil {
		f.blocks[start], err = f.hostkeep.receive(new(request))
	}
	return f.blocks[start], err
}
