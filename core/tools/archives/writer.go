package archives

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

// writer makes an archive. It stores no user or group.
type writer interface {
	// begin starts a file or folder, and returns where its bytes go.
	begin(path project.Path, info ports.Info) (io.Writer, error)
	io.Closer
}

// newWriter chooses the format by the archive's name.
func newWriter(name project.Path, into io.Writer) (writer, error) {
	endsIn := func(suffix string) bool { return strings.HasSuffix(strings.ToLower(string(name)), suffix) }
	switch {
	case endsIn(".zip"):
		return newZipWriter(into)
	case endsIn(".tar"):
		return tarWriter{tar.NewWriter(into), io.NopCloser(nil)}, nil
	case endsIn(".tar.gz"), endsIn(".tgz"):
		stream := gzip.NewWriter(into)
		return tarWriter{tar.NewWriter(stream), stream}, nil
	case endsIn(".tar.zst"), endsIn(".tzst"):
		stream, err := zstd.NewWriter(into, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2<<20))
		return tarWriter{tar.NewWriter(stream), stream}, err
	}
	return nil, refusal.New(refusal.InvalidArgument, "the name in `to` chooses the format; end it in .zip, .tar, .tar.gz or .tar.zst")
}

type tarWriter struct {
	tar    *tar.Writer
	stream io.Closer
}

func (t tarWriter) begin(path project.Path, info ports.Info) (io.Writer, error) {
	header := &tar.Header{Typeflag: tar.TypeReg, Name: string(path), Size: info.Size, Mode: int64(info.Mode)}
	header.ModTime = info.Modified.Truncate(time.Second)
	if info.Kind == ports.Directory {
		header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
	}
	return t.tar, t.tar.WriteHeader(header)
}

func (t tarWriter) Close() error { return errors.Join(t.tar.Close(), t.stream.Close()) }

type zipWriter struct{ *zip.Writer }

func newZipWriter(into io.Writer) (writer, error) {
	// One compressor serves all entries; it is several times as fast as the standard library's.
	deflate, err := flate.NewWriter(nil, flate.DefaultCompression)
	made := zip.NewWriter(into)
	made.RegisterCompressor(zip.Deflate, func(entry io.Writer) (io.WriteCloser, error) {
		deflate.Reset(entry)
		return deflate, nil
	})
	return zipWriter{made}, err
}

func (z zipWriter) begin(path project.Path, info ports.Info) (io.Writer, error) {
	if strings.Contains(string(path), `\`) {
		// Whoever unpacks it would read a file named ..\x as a way out of their folder.
		return nil, refusal.New(refusal.InvalidPath,
			"%s has a backslash in its name, which in a zip separates folders; rename it, or make a tar", path)
	}
	header := &zip.FileHeader{Name: string(path), Method: zip.Deflate, Modified: info.Modified}
	if info.Kind == ports.Directory {
		header.Name, info.Mode = header.Name+"/", info.Mode|fs.ModeDir
	}
	header.SetMode(info.Mode)
	return z.CreateHeader(header)
}
