// Package filetype tells documents, workbooks and pictures from plain text, and says which tool reads each.
package filetype

import (
	"encoding/binary"
	"io"
	"path"
	"strings"

	"github.com/hostkeep/hostkeep/core/refusal"
)

// Kind is what a file is.
type Kind uint8

// The kinds.
const (
	// Other is text, or anything that is not listed here.
	Other Kind = iota
	PDF
	// Office is a zipped text document or presentation, of Microsoft's or OpenDocument's formats.
	Office
	// Notebook is Jupyter's JSON, which is text too.
	Notebook
	Workbook
	// Locked is a file of Microsoft Office that has a password.
	Locked
	// OldOffice is a .doc, .ppt or .xls.
	OldOffice
	// IWork is a file of Pages, Keynote or Numbers.
	IWork
	// Picture is one that models take, and OtherPicture one that they do not.
	Picture
	OtherPicture
)

const (
	zipMagic      = "PK\x03\x04"
	compoundMagic = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
	// startBytes is how far into a file PDF viewers look for its header.
	startBytes = 1024
)

// Named guesses the kind from a file's name alone. It never reports a picture.
func Named(name string) Kind {
	// Office's locks and macOS's attribute files are named after the document that they lie beside.
	if strings.HasPrefix(name, "~$") || strings.HasPrefix(name, "._") {
		return Other
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".pdf":
		return PDF
	case ".docx", ".docm", ".dotx", ".pptx", ".pptm", ".ppsx", ".potx", ".odt", ".ott", ".odp":
		return Office
	case ".ipynb":
		return Notebook
	case ".xlsx", ".xlsm", ".ods":
		return Workbook
	case ".doc", ".ppt", ".pps", ".xls":
		return OldOffice
	case ".pages", ".key", ".numbers":
		return IWork
	}
	return Other
}

// Of tells the kind from a file's first bytes, and from its name where those leave a choice.
// A file that cannot be read is [Other].
func Of(name string, file io.ReaderAt) Kind {
	start, named := readAt(file, 0, startBytes), Named(name)
	switch {
	case strings.HasPrefix(start, zipMagic) && (named == Office || named == Workbook || named == IWork):
		return named
	case strings.HasPrefix(start, zipMagic) && strings.EqualFold(path.Ext(name), ".xls"):
		return Workbook
	case strings.HasPrefix(start, zipMagic) && named == OldOffice:
		return Office
	case strings.HasPrefix(start, "%PDF-"), named == PDF && strings.Contains(start, "%PDF-"):
		return PDF
	case strings.HasPrefix(start, compoundMagic) && isEncrypted(start, file):
		return Locked
	case strings.HasPrefix(start, compoundMagic) && named != Other:
		return OldOffice
	case mediaType(start) != "":
		return Picture
	case isOtherPicture(start):
		return OtherPicture
	case named == Notebook:
		return Notebook
	}
	return Other
}

// IsZip reports whether a file starts as a zip archive does.
func IsZip(file io.ReaderAt) bool { return StartsWith(file, zipMagic) }

// StartsWith reports whether a file's first bytes are magic. They are not if it cannot be read.
func StartsWith(file io.ReaderAt, magic string) bool { return readAt(file, 0, len(magic)) == magic }

func readAt(file io.ReaderAt, offset int64, length int) string {
	buffer := make([]byte, length)
	n, _ := file.ReadAt(buffer, offset) // whoever reads on meets the error again
	return string(buffer[:n])
}

// isEncrypted looks for Office's streams of encrypted content in the first part of a compound file's directory.
// The names there are UTF-16.
func isEncrypted(header string, file io.ReaderAt) bool {
	const shiftAt, directoryAt, largestShift = 30, 48, 12
	if len(header) < directoryAt+4 {
		return false
	}
	sector := int64(binary.LittleEndian.Uint32([]byte(header[directoryAt:])))
	directory := readAt(file, (sector+1)<<min(header[shiftAt], largestShift), 1<<largestShift)
	names := strings.ReplaceAll(directory, "\x00", "")
	return strings.Contains(names, "EncryptedPackage") || strings.Contains(names, "EncryptionInfo")
}

// MediaType returns the media type of a [Picture], or "".
func MediaType(file io.ReaderAt) string { return mediaType(readAt(file, 0, startBytes)) }

func mediaType(magic string) string {
	const length = 13
	switch {
	case strings.HasPrefix(magic, "\x89PNG\r\n\x1a\n"):
		return "image/png"
	case strings.HasPrefix(magic, "\xff\xd8\xff"):
		return "image/jpeg"
	case len(magic) < length:
		return ""
	case (magic[:6] == "GIF87a" || magic[:6] == "GIF89a") && magic[7] < ' ':
		// A text may start with those letters too; no real image is 8,192 pixels wide.
		return "image/gif"
	case magic[:4] == "RIFF" && magic[8:12] == "WEBP":
		return "image/webp"
	}
	return ""
}

func isOtherPicture(start string) bool {
	if len(start) >= 12 && start[0] == 0 {
		switch start[4:12] {
		case "ftypheic", "ftypheix", "ftypmif1", "ftypavif":
			return true
		}
	}
	return strings.HasPrefix(start, "II*\x00") || strings.HasPrefix(start, "MM\x00*")
}

// IsDocument reports whether a file of this kind holds what a person wrote, in a form that is not plain text.
func (k Kind) IsDocument() bool {
	return k != Other && k != Notebook && k != Picture && k != OtherPicture
}

// NotText returns the refusal to read a file of this kind as text, or nil if it is text.
// The refusal names the tool that reads the file, if the client is offered that tool.
func (k Kind) NotText(offers func(tool string) bool) error {
	readBy := func(what, tool string) error {
		if offers(tool) {
			return refusal.New(refusal.NotText, "the file is %s; %s reads it", what, tool)
		}
		return refusal.New(refusal.NotText, "the file is %s, which no tool here reads; ask the owner for a copy as plain text", what)
	}
	switch k {
	case PDF:
		return readBy("a PDF", "read_document")
	case Office:
		return readBy("a document", "read_document")
	case Workbook:
		return readBy("a workbook", "query_data")
	case Picture:
		return readBy("an image", "read_file")
	case Locked:
		return ErrPassword
	case OldOffice:
		return refusal.New(refusal.NotText, "the file is in Office's old format (.doc, .ppt or .xls), which is not read; "+
			"ask the owner to save it as .docx, .pptx or .xlsx")
	case IWork:
		return refusal.New(refusal.NotText, "the file is in the format of Pages, Keynote or Numbers, which is not read; "+
			"ask the owner to export it as PDF or for Office")
	case OtherPicture:
		return refusal.New(refusal.NotText,
			"the file is a HEIC, AVIF or TIFF image, which is not read; ask the owner to export it as JPEG or PNG")
	}
	return nil
}

// ErrPassword is the refusal of an encrypted document.
var ErrPassword error = refusal.New(refusal.NotText, "the document is protected by a password; ask the owner for a copy without one")
