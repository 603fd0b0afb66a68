package pdfium

import (
	"strings"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/structs"

	"github.com/hostkeep/hostkeep/ports"
)

// fieldLine is the height in points that is taken for the first line of a tall field.
const fieldLine = 14

// addAnnotations adds the filled-in fields, typed texts and comments of the page.
func (p *page) addAnnotations(text *ports.PDFText) {
	count, err := p.engine.FPDFPage_GetAnnotCount(&requests.FPDFPage_GetAnnotCount{Page: p.page})
	for i := 0; p.ok(err) && i < count.Count; i++ {
		got, missing := p.engine.FPDFPage_GetAnnot(&requests.FPDFPage_GetAnnot{Page: p.page, Index: i})
		if missing == nil {
			p.addAnnotation(text, got.Annotation)
			_, err = p.engine.FPDFPage_CloseAnnot(&requests.FPDFPage_CloseAnnot{Annotation: got.Annotation})
		}
	}
	if p.joined {
		_, err = p.engine.FORM_OnBeforeClosePage(&requests.FORM_OnBeforeClosePage{Page: p.page, FormHandle: p.form})
		p.ok(err)
	}
}

func (p *page) addAnnotation(text *ports.PDFText, annotation references.FPDF_ANNOTATION) {
	kind, err := p.engine.FPDFAnnot_GetSubtype(&requests.FPDFAnnot_GetSubtype{Annotation: annotation})
	if !p.ok(err) || kind.Subtype == enums.FPDF_ANNOT_SUBTYPE_LINK || kind.Subtype == enums.FPDF_ANNOT_SUBTYPE_POPUP {
		return
	}
	flags, err := p.engine.FPDFAnnot_GetFlags(&requests.FPDFAnnot_GetFlags{Annotation: annotation})
	if !p.ok(err) || flags.Flags&(enums.FPDF_ANNOT_FLAG_HIDDEN|enums.FPDF_ANNOT_FLAG_NOVIEW) != 0 {
		return
	}
	var said string
	contents := &requests.FPDFAnnot_GetStringValue{Annotation: annotation, Key: "Contents"}
	if kind.Subtype == enums.FPDF_ANNOT_SUBTYPE_WIDGET {
		said = p.fieldValue(annotation)
	} else if got, err := p.engine.FPDFAnnot_GetStringValue(contents); err == nil {
		said = got.Value
	}
	switch words := strings.Fields(said); {
	case len(words) == 0:
	case kind.Subtype == enums.FPDF_ANNOT_SUBTYPE_WIDGET, kind.Subtype == enums.FPDF_ANNOT_SUBTYPE_FREETEXT:
		line, box := make([]ports.PDFWord, len(words)), p.annotationBox(annotation)
		for i, word := range words {
			line[i] = ports.PDFWord{Text: word, PDFBox: box}
		}
		text.Filled = append(text.Filled, line)
	default:
		text.Comments = append(text.Comments, said)
	}
}

func (p *page) annotationBox(annotation references.FPDF_ANNOTATION) ports.PDFBox {
	rotation, err := p.engine.FPDFPage_GetRotation(&requests.FPDFPage_GetRotation{Page: p.page})
	got, unplaced := p.engine.FPDFAnnot_GetRect(&requests.FPDFAnnot_GetRect{Annotation: annotation})
	if !p.ok(err) || unplaced != nil {
		return ports.PDFBox{}
	}
	r := got.Rect
	box := ports.PDFBox{Left: min(r.Left, r.Right), Right: max(r.Left, r.Right), Bottom: min(r.Bottom, r.Top), Top: max(r.Bottom, r.Top)}
	box = turned(box, int(rotation.PageRotation))
	if box.Top-box.Bottom > 2*fieldLine {
		box.Bottom = box.Top - fieldLine
	}
	return box
}

// fieldValue is what a viewer shows in a field. One that the engine cannot make out is empty.
func (p *page) fieldValue(field references.FPDF_ANNOTATION) string {
	// In a text field's flags, this hides what is typed.
	const password = 1 << 13
	if p.joinForm() != nil {
		return ""
	}
	kind, err := p.engine.FPDFAnnot_GetFormFieldType(&requests.FPDFAnnot_GetFormFieldType{FormHandle: p.form, Annotation: field})
	if err != nil {
		return ""
	}
	if kind.FormFieldType == enums.FPDF_FORMFIELD_TYPE_CHECKBOX || kind.FormFieldType == enums.FPDF_FORMFIELD_TYPE_RADIOBUTTON {
		box, err := p.engine.FPDFAnnot_IsChecked(&requests.FPDFAnnot_IsChecked{FormHandle: p.form, Annotation: field})
		if err == nil && box.IsChecked {
			return "☒"
		}
		return "☐"
	}
	flags, err := p.engine.FPDFAnnot_GetFormFieldFlags(&requests.FPDFAnnot_GetFormFieldFlags{FormHandle: p.form, Annotation: field})
	if err != nil || flags.Flags&password != 0 {
		return ""
	}
	value, err := p.engine.FPDFAnnot_GetFormFieldValue(&requests.FPDFAnnot_GetFormFieldValue{FormHandle: p.form, Annotation: field})
	if err != nil {
		return ""
	}
	return value.FormFieldValue
}

// joinForm makes the page's fields known, also those that the form's own list lacks, as after merging PDFs.
func (p *page) joinForm() error {
	if err := p.openForm(); err != nil || p.joined {
		return err
	}
	p.joined = true
	_, err := p.engine.FORM_OnAfterLoadPage(&requests.FORM_OnAfterLoadPage{Page: p.page, FormHandle: p.form})
	return err
}

// openForm gives the engine the callbacks that it demands of a viewer. Nothing is typed here, so they do nothing.
func (r *reader) openForm() error {
	if r.form != "" {
		return nil
	}
	callbacks := structs.FPDF_FORMFILLINFO{
		FFI_Invalidate:         func(references.FPDF_PAGE, float64, float64, float64, float64) {},
		FFI_SetCursor:          func(enums.FXCT) {},
		FFI_SetTimer:           func(int, func(int)) int { return 0 },
		FFI_KillTimer:          func(int) {},
		FFI_GetLocalTime:       func() structs.FPDF_SYSTEMTIME { return structs.FPDF_SYSTEMTIME{} },
		FFI_GetPage:            func(references.FPDF_DOCUMENT, int) *references.FPDF_PAGE { return nil },
		FFI_GetRotation:        func(references.FPDF_PAGE) enums.FPDF_PAGE_ROTATION { return enums.FPDF_PAGE_ROTATION_NONE },
		FFI_ExecuteNamedAction: func(string) {},
	}
	request := &requests.FPDFDOC_InitFormFillEnvironment{Document: r.document, FormFillInfo: callbacks}
	opened, err := r.engine.FPDFDOC_InitFormFillEnvironment(request)
	if err == nil {
		r.form = opened.FormHandle
	}
	return err
}
