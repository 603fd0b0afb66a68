// Package photo scales a picture down to what models accept, and turns it upright.
package photo

import (
	"bytes"
	"context"
	"image"
	"image/color"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	_ "image/png" // likewise
	"io"
	"math"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // likewise
	"golang.org/x/sync/semaphore"

	"github.com/hostkeep/hostkeep/core/refusal"
)

const (
	// maxBytes is what still fits, in base64, in the 5 MB that model APIs take for an image.
	maxBytes = 3_750_000
	// maxSide is the longest side that they take.
	maxSide = 8000
	// fittedSide bounds the longer side of a scaled picture. A long screenshot
	// would not be legible at that size, so it is bounded by fittedPixels instead.
	fittedSide   = 2000
	fittedPixels = 3_000_000
	// maxPixels has room for a phone's 108 megapixels, and maxFileBytes for any camera's file.
	maxPixels    = 120_000_000
	maxFileBytes = 200 << 20
)

// decoding lets one picture at a time take its hundreds of megabytes.
var decoding = semaphore.NewWeighted(1)

// Fitted is a picture for a model.
type Fitted struct {
	Bytes []byte
	// Remade says that it is a new JPEG, and not the file's own bytes. The sizes are set only then, and are both upright.
	Remade         bool
	Size, Original image.Point
}

// Fit returns a PNG, JPEG, GIF or WebP file as it is, unless it is too large or stored on its side.
// Models do not turn a photo as viewers do.
func Fit(ctx context.Context, file io.ReaderAt, size int64) (Fitted, error) {
	whole := func() *io.SectionReader { return io.NewSectionReader(file, 0, size) }
	config, _, _ := image.DecodeConfig(whole()) // a small file is passed on even so, and a large one fails below
	orientation := orientationOf(file)
	if size <= maxBytes && max(config.Width, config.Height) <= maxSide && orientation == upright {
		content, err := io.ReadAll(whole())
		return Fitted{Bytes: content}, err
	}
	pixels := int64(config.Width) * int64(config.Height)
	if config.ColorModel == color.RGBA64Model || config.ColorModel == color.NRGBA64Model {
		pixels *= 2
	}
	if size > maxFileBytes || pixels > maxPixels {
		return Fitted{}, refusal.New(refusal.TooLarge,
			"the image is too large to scale down (%d by %d pixels, %d bytes); ask the owner for a smaller copy",
			config.Width, config.Height, size)
	}
	if err := decoding.Acquire(ctx, 1); err != nil {
		return Fitted{}, err
	}
	defer decoding.Release(1)
	picture, _, err := image.Decode(whole())
	if err != nil || picture.Bounds().Empty() {
		return Fitted{}, refusal.New(refusal.NotText,
			"the image is damaged, cut short or animated, so it cannot be scaled down; ask the owner for a copy as JPEG or PNG")
	}
	fitted := Fitted{Remade: true, Original: orientation.turn(picture.Bounds().Size())}
	small := redraw(picture, orientation)
	var out bytes.Buffer
	err = jpeg.Encode(&out, small, &jpeg.Options{Quality: 80})
	fitted.Bytes, fitted.Size = out.Bytes(), small.Rect.Size()
	return fitted, err
}

// redraw scales a picture down and turns it, on white.
func redraw(picture image.Image, orientation orientation) *image.RGBA {
	size := picture.Bounds().Size()
	long, short := float64(max(size.X, size.Y)), float64(min(size.X, size.Y))
	scale := min(1, fittedSide/long)
	if long > 3*short {
		scale = min(1, maxSide/long, math.Sqrt(fittedPixels/(long*short)))
	}
	size = image.Pt(max(int(float64(size.X)*scale+0.5), 1), max(int(float64(size.Y)*scale+0.5), 1))
	// The quick filter looks at four pixels, so it skips none only if each step at most halves the size.
	for from := picture.Bounds(); from.Dx() > 2*size.X && from.Dy() > 2*size.Y; from = picture.Bounds() {
		half := image.NewRGBA(image.Rect(0, 0, from.Dx()/2, from.Dy()/2))
		draw.ApproxBiLinear.Scale(half, half.Rect, picture, from, draw.Src, nil)
		picture = half
	}
	scaled := image.NewRGBA(image.Rectangle{Max: size})
	draw.Draw(scaled, scaled.Rect, image.White, image.Point{}, draw.Src)
	draw.ApproxBiLinear.Scale(scaled, scaled.Rect, picture, picture.Bounds(), draw.Over, nil)
	if orientation == upright {
		return scaled
	}
	turned := image.NewRGBA(image.Rectangle{Max: orientation.turn(size)})
	draw.NearestNeighbor.Transform(turned, orientation.matrix(float64(size.X), float64(size.Y)), scaled, scaled.Rect, draw.Src, nil)
	return turned
}
