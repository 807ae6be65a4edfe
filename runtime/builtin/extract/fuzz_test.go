package extract

import (
	"archive/zip"
	"bytes"
	"testing"

	"github.com/go-json-experiment/json"
)

// The same XML stands for every file of the archive, so one input reaches the readers of all three formats.
func FuzzAnOfficeFileGivesADocumentThatCanBeSent(f *testing.F) {
	f.Add(`<document><p><pStyle val="h"/><t>a</t></p><tr><tc><p><t>b</t></p></tc></tr>` +
		`<style styleId="h"><name val="heading 1"/></style></document>`)
	f.Add(`<workbook><sheets><sheet name="a" r:id="1"/></sheets><si><t>a</t></si>` +
		`<cellXfs><xf numFmtId="14"/></cellXfs>` +
		`<row r="2"><c r="B2" t="s"><v>0</v></c><c s="0"><v>45000.5</v></c></row></workbook>`)
	f.Add(`<presentation><sldIdLst><sldId r:id="2"/></sldIdLst><p><t>a</t></p></presentation>`)
	const related = `<Relationships><Relationship Type="officeDocument" Target="/a"/>` +
		`<Relationship Id="1" Type="worksheet" Target="a"/><Relationship Id="2" Type="slide" Target="a"/>` +
		`<Relationship Type="styles" Target="a"/><Relationship Type="sharedStrings" Target="a"/></Relationships>`
	f.Fuzz(func(t *testing.T, content string) {
		var data bytes.Buffer
		zipped := zip.NewWriter(&data)
		for name, text := range map[string]string{"_rels/.rels": related, "_rels/a.rels": related, "a": content} {
			file, _ := zipped.CreateHeader(&zip.FileHeader{Name: name})
			_, _ = file.Write([]byte(text))
		}
		_ = zipped.Close()
		for _, format := range []Format{Word, Excel, PowerPoint} {
			var out builder
			if readOffice(&out, data.Bytes(), format) != nil {
				continue
			}
			if _, err := json.Marshal(out.Document); err != nil {
				t.Errorf("%s: %v", format, err)
			}
		}
	})
}
