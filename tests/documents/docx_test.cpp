#include <gtest/gtest.h>

#include "documents/docx/zip_package.h"
#include "documents/mock_translation.h"
#include "documents/stored_zip.h"
#include "support/checks.h"

namespace weft::test {
namespace {

using nmt::readDocx;

constexpr const char* kBoldRun = "<w:rPr><w:b/></w:rPr>";

std::string wordRun(const std::string& content) { return "<w:r>" + content + "</w:r>"; }
std::string wordText(const std::string& text, const std::string& properties = "") {
  return wordRun(properties + "<w:t xml:space=\"preserve\">" + text + "</w:t>");
}
std::string wordFieldPart(const std::string& type) {
  return wordRun("<w:fldChar w:fldCharType='" + type + "'/>");
}
std::string wordFieldStart(const std::string& code) {
  return wordFieldPart("begin") + wordRun("<w:instrText>" + code + "</w:instrText>") +
         wordFieldPart("separate");
}
std::string docxOf(const std::string& body) {
  return storedZipOf({{"word/document.xml", "<w:document>" + body + "</w:document>"}});
}
std::string docxParagraph(const std::string& content) {
  return docxOf("<w:p>" + content + "</w:p>");
}

std::vector<nmt::ZipMember> membersOf(const std::string& archive) {
  return nmt::unzipped(archive, "file", [](std::string_view) { return true; });
}

std::string paragraphIn(const std::string& archive) {
  const std::string part = membersOf(archive).at(0).bytes;
  const size_t start = part.find("<w:p>") + 5;
  return part.substr(start, part.rfind("</w:p>") - start);
}

TEST(Docx, RunsThatLookTheSameMerge) {
  const std::string file = docxParagraph(
      "<w:pPr/>" + wordText("a", kBoldRun) + wordText(" sen") + "<w:proofErr/>" +
      "<w:r "
      "w:rsidR='1'><w:rPr><w:noProof/></w:rPr><w:lastRenderedPageBreak/><w:t>tence</w:t></w:r>");
  EXPECT_EQ(outlines(readDocx, file), Outlines{"[a] sentence"});
  EXPECT_EQ(paragraphIn(translatedAs(readDocx, file, {"x @0y@1"})),
            "<w:pPr/>" + wordText("x ") + wordText("y", kBoldRun));
  EXPECT_EQ(rewritten(readDocx, file, unchanged), file);
}

TEST(Docx, FieldsMoveWhole) {
  const std::string page = wordFieldStart("PAGE") + wordText("7") + wordFieldPart("end");
  const std::string link = wordFieldStart(" HYPERLINK x");
  const std::string file =
      docxParagraph(wordText("a") + page + link + wordText("b", kBoldRun) + wordFieldPart("end"));
  EXPECT_EQ(outlines(readDocx, file), Outlines{"a#[b]"});
  EXPECT_EQ(paragraphIn(translatedAs(readDocx, file, {"@1x@2y@0"})),
            link + wordText("x", kBoldRun) + wordFieldPart("end") + wordText("y") + page);
  EXPECT_EQ(outlines(readDocx, docxParagraph(wordFieldStart("TOC") + wordText("a") +
                                             wordRun("<w:tab/>") + wordText("b"))),
            Outlines{"a|b"});
}

TEST(Docx, BookmarksAndTrackedChangesStayValid) {
  const std::string note = wordRun("<w:footnoteReference/>");
  const std::string file = docxParagraph(wordText("a") + "<w:bookmarkStart/>" + note +
                                         "<w:bookmarkEnd/><w:ins>" + wordText("b") + "</w:ins>");
  EXPECT_EQ(outlines(readDocx, file), Outlines{"a^^^[b]"});
  EXPECT_EQ(paragraphIn(translatedAs(readDocx, file, {"@2@3x@1@4y@0"})),
            "<w:bookmarkStart/><w:ins>" + wordText("x") + "</w:ins>" + note + wordText("y") +
                "<w:bookmarkEnd/>");
}

std::string commentStart(const std::string& id) {
  return "<w:commentRangeStart w:id='" + id + "'/>";
}
std::string commentEnd(const std::string& id) { return "<w:commentRangeEnd w:id='" + id + "'/>"; }
std::string commentReference(const std::string& id) {
  return wordRun("<w:commentReference w:id='" + id + "'/>");
}

TEST(Docx, ARangeGoesAroundTheWordsThatTranslateItsOwn) {
  const std::string start = "<w:bookmarkStart w:id='1'/>";
  const std::string end = "<w:bookmarkEnd w:id='1'/>";
  const auto expectWith = [&](const std::string& reference) {
    const std::string file = docxParagraph(start + wordText("a") + end + commentStart("1") +
                                           wordText("b") + commentEnd("1") + reference);
    EXPECT_EQ(outlines(readDocx, file), Outlines{"[a][b]"});
    EXPECT_EQ(paragraphIn(translatedAs(readDocx, file, {"@2x@3@0y@1"})),
              commentStart("1") + wordText("x") + commentEnd("1") + reference + start +
                  wordText("y") + end);
  };
  expectWith(commentReference("1"));
  expectWith("<w:ins>" + commentReference("1") + "</w:ins>");
  EXPECT_EQ(outlines(readDocx, docxParagraph(start + wordText("a") + end)), Outlines{"a"});
}

TEST(Docx, RangesOnTheSameWordsNest) {
  const std::string file = docxParagraph(wordText("a") + commentStart("1") + commentStart("2") +
                                         wordText("b") + commentEnd("1") + commentEnd("2") +
                                         commentReference("1") + commentReference("2"));
  EXPECT_EQ(outlines(readDocx, file), Outlines{"a[[b]]"});
  EXPECT_EQ(paragraphIn(translatedAs(readDocx, file, {"@0@1x@2@3"})),
            commentStart("2") + commentStart("1") + wordText("x") + commentEnd("1") +
                commentReference("1") + commentEnd("2") + commentReference("2"));
}

TEST(Docx, ARangeThatOverlapsAnotherKeepsItsEdgesInOrder) {
  const auto end = [](const std::string& id) { return commentEnd(id) + commentReference(id); };
  const std::string file =
      docxParagraph(commentStart("1") + wordText("a") + commentStart("2") + wordText("b") +
                    end("1") + wordText("c") + end("2") + wordText("d"));
  EXPECT_EQ(outlines(readDocx, file), Outlines{"[a^b]c^^d"});
  EXPECT_EQ(
      paragraphIn(translatedAs(readDocx, file, {"@4x@3@1@0y@2"})),
      commentStart("2") + wordText("x") + end("2") + commentStart("1") + wordText("y") + end("1"));
}

TEST(Docx, ControlsAndTextBoxesAreTranslatedButNotDeletionsOrCode) {
  const auto content = [](const std::string& text) {
    return "<w:sdt><w:sdtPr/><w:sdtContent>" + wordText(text) + "</w:sdtContent></w:sdt>" +
           wordRun("<w:pict><w:p>" + wordText(text) + "</w:p></w:pict>") + "<w:del>" +
           wordRun("<w:delText>b</w:delText>") + "</w:del>" +
           wordText("c", "<w:rPr><w:rStyle w:val='HTMLCode'/></w:rPr>");
  };
  EXPECT_EQ(paragraphIn(rewritten(readDocx, docxParagraph(content("a")), inCapitals)),
            content("A"));
}

TEST(Docx, AllPartsAreTranslatedAndOtherMembersStay) {
  const auto file = [](const std::string& text, const std::string& language) {
    const std::string lang = "<w:lang w:val='" + language + "'/>";
    const std::string paragraph =
        "<w:p>" + wordText(text, "<w:rPr>" + lang + "</w:rPr>") + "</w:p>";
    return storedZipOf(
        {{"word/media/a.png", "\x89PNG"},
         {"word/header1.xml", "<w:hdr>" + paragraph + "</w:hdr>"},
         {"word/document.xml", "<w:document><w:tc>" + paragraph + "</w:tc></w:document>"},
         {"word/styles.xml", "<w:styles>" + lang + "</w:styles>"},
         {"word/footnotes.xml", "<w:footnotes>" + paragraph + "</w:footnotes>"}});
  };
  const auto got = membersOf(rewritten(readDocx, file("a", "en"), inCapitals, {"file", "de"}));
  for (const nmt::ZipMember& want : membersOf(file("A", "de"))) {
    EXPECT_EQ(got.at(want.index).name, want.name);
    EXPECT_EQ(got.at(want.index).bytes, want.bytes);
  }
}

TEST(Docx, OutputStaysText) {
  EXPECT_EQ(paragraphIn(rewritten(readDocx, docxParagraph(wordText("a")), hostileMarkup)),
            wordText("&lt;i&gt;&amp;\"']]&gt;"));
}

TEST(Docx, BadFilesAreRefused) {
  EXPECT_ERROR(readDocx("text", {"file"}), "file:1: ", "not a zip archive");
  EXPECT_ERROR(readDocx(storedZipOf({{"xl/workbook.xml", "<a/>"}}), {"file"}),
               "file:1: ", "not a Word document");
  EXPECT_ERROR(readDocx(docxOf("\n<w:p>"), {"file"}), "file/word/document.xml:2: ");
}

TEST(Docx, TheUnpackedSizeIsLimitedAndNotTakenOnTrust) {
  const auto claiming = [](uint32_t size) {
    std::string file = docxOf(timesOver(100, "<w:p/>"));
    const size_t field = file.rfind("PK\1\2") + 24;
    for (size_t i = 0; i < 4; ++i) file[field + i] = static_cast<char>(size >> (8 * i));
    return file;
  };
  EXPECT_ERROR(readDocx(claiming(nmt::kMaxDocumentBytes + 1), {"file"}), "file:1: ", "256 MiB");
  EXPECT_ERROR(readDocx(claiming(10), {"file"}), "file:1: word/document.xml is damaged");
}

}  // namespace
}  // namespace weft::test
