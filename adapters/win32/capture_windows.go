package win32

import (
	"context"
	"errors"
	"fmt"
	"image"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hostkeep/hostkeep/ports"
)

var (
	gdi32 = windows.NewLazySystemDLL("gdi32.dll")

	bitBlt             = gdi32.NewProc("BitBlt")
	createCompatibleDC = gdi32.NewProc("CreateCompatibleDC")
	createDIBSection   = gdi32.NewProc("CreateDIBSection")
	deleteDC           = gdi32.NewProc("DeleteDC")
	deleteObject       = gdi32.NewProc("DeleteObject")
	gdiFlush           = gdi32.NewProc("GdiFlush")
	selectObject       = gdi32.NewProc("SelectObject")
	getWindowDC        = user32.NewProc("GetWindowDC")
	isHungAppWindow    = user32.NewProc("IsHungAppWindow")
	printWindow        = user32.NewProc("PrintWindow")
	releaseDC          = user32.NewProc("ReleaseDC")
)

const (
	// mostPixels is an 8K screen and a frame.
	mostPixels        = 36 << 20
	sourceCopy        = 0xCC0020 // SRCCOPY
	renderFullContent = 2        // PW_RENDERFULLCONTENT
)

// bitmapHeader is BITMAPINFOHEADER.
type bitmapHeader struct {
	size          uint32
	width, height int32
	planes, bits  uint16
	_             [6]uint32
}

func (desktop) Capture(ctx context.Context, id ports.WindowID) (*image.RGBA, error) {
	handle, err := handleOf(id)
	if err != nil {
		return nil, err
	}
	// Drawing waits for the window's thread and cannot be cancelled, so each try at a hung one would cost a thread.
	if hung, _, _ := isHungAppWindow.Call(uintptr(handle)); uint32(hung) != 0 {
		return nil, errors.New("the window does not answer")
	}
	var pixels *image.RGBA
	done := make(chan error, 1)
	go func() {
		var err error
		pixels, err = draw(handle)
		done <- err
	}()
	select {
	case err := <-done:
		return pixels, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func draw(handle windows.HWND) (*image.RGBA, error) {
	defer useRealPixels()()
	size := boundsOf(handle).Size()
	if area := size.X * size.Y; area == 0 || area > mostPixels {
		return nil, fmt.Errorf("a window of %dx%d pixels cannot be drawn", size.X, size.Y)
	}
	source, _, _ := getWindowDC.Call(uintptr(handle))
	if source == 0 {
		return nil, ports.ErrWindowGone
	}
	defer release(releaseDC, uintptr(handle), source)
	header := bitmapHeader{size: uint32(unsafe.Sizeof(bitmapHeader{})), width: int32(size.X), height: -int32(size.Y), planes: 1, bits: 32}
	var memory *byte
	bitmap, _, err := createDIBSection.Call(0, uintptr(unsafe.Pointer(&header)), 0, uintptr(unsafe.Pointer(&memory)), 0, 0)
	if bitmap == 0 {
		return nil, fmt.Errorf("making a bitmap: %w", err)
	}
	defer release(deleteObject, bitmap)
	canvas, _, _ := createCompatibleDC.Call(source)
	defer release(deleteDC, canvas)
	_, _, _ = selectObject.Call(canvas, bitmap)

	// The window's own surface lacks what the graphics card draws, which printing adds.
	// Printing alone gives nothing for another process's window under Wine.
	copied, _, _ := bitBlt.Call(canvas, 0, 0, uintptr(size.X), uintptr(size.Y), source, 0, 0, sourceCopy)
	if printed, _, err := printWindow.Call(uintptr(handle), canvas, renderFullContent); uint32(printed|copied) == 0 {
		return nil, fmt.Errorf("drawing the window: %w", err)
	}
	_, _, _ = gdiFlush.Call()

	pixels := image.NewRGBA(image.Rectangle{Max: size})
	bgrx := unsafe.Slice(memory, len(pixels.Pix))
	for i := 0; i < len(bgrx); i += 4 {
		pixels.Pix[i], pixels.Pix[i+1], pixels.Pix[i+2], pixels.Pix[i+3] = bgrx[i+2], bgrx[i+1], bgrx[i], 255
	}
	return pixels, nil
}

func release(with *windows.LazyProc, handles ...uintptr) { _, _, _ = with.Call(handles...) }
