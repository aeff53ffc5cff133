#include "tokens/languages.h"

#include "support/fixture.h"
#include "text/tokens.h"

namespace weft::test {
namespace {

/// Each of `cases` is WANTED=CODE, or WANTED= for no match.
void expectMatches(std::string_view codes, std::string_view cases) {
  std::vector<nmt::Language> choices;
  for (const std::string_view code : nmt::splitAt(codes, ' '))
    choices.push_back({std::string(code), formatMessage(">>{}<<", code)});
  for (const std::string_view each : nmt::splitAt(cases, ' ')) {
    const nmt::Language* found = matchLanguage(choices, each.substr(0, each.find('=')));
    EXPECT_EQ(found ? found->code : "", each.substr(each.find('=') + 1)) << each;
  }
}

TEST(Languages, OrdinaryCodesFindThoseOfNllb) {
  expectMatches(
      "ace_Arab ace_Latn aka_Latn als_Latn arb_Arab arb_Latn ary_Arab azb_Arab azj_Latn deu_Latn "
      "est_Latn fuv_Latn heb_Hebr khk_Cyrl kmr_Latn lvs_Latn nno_Latn nob_Latn npi_Deva ory_Orya "
      "pbt_Arab pes_Arab plt_Latn por_Latn prs_Arab quy_Latn sat_Beng srp_Cyrl swh_Latn tgl_Latn "
      "twi_Latn uzn_Latn ydd_Hebr yue_Hant zho_Hans zho_Hant zsm_Latn",
      "de=deu_Latn DE=deu_Latn deu=deu_Latn ger=deu_Latn de_CH=deu_Latn deu-latn=deu_Latn "
      ">>deu_Latn<<=deu_Latn pt-BR=por_Latn zh=zho_Hans zh-CN=zho_Hans zh-TW=zho_Hant "
      "zh-Hant=zho_Hant ar=arb_Arab ar-EG=arb_Arab fa=pes_Arab fa-AF=prs_Arab ms=zsm_Latn "
      "sw=swh_Latn no=nob_Latn nb=nob_Latn nn=nno_Latn sq=als_Latn lv=lvs_Latn mn=khk_Cyrl "
      "az=azj_Latn uz=uzn_Latn ne=npi_Deva or=ory_Orya mg=plt_Latn yi=ydd_Hebr ps=pbt_Arab "
      "qu=quy_Latn ff=fuv_Latn ku=kmr_Latn tl=tgl_Latn fil=tgl_Latn iw=heb_Hebr tw=twi_Latn "
      "ak=aka_Latn ace=ace_Latn sat=sat_Beng sr=srp_Cyrl sr-Latn= it= German= =");
}

TEST(Languages, OrdinaryCodesFindThoseOfOtherFamilies) {
  expectMatches("en_XX pt_XX zh_CN ar_AR",
                "en=en_XX en-GB=en_XX pt-BR=pt_XX zh=zh_CN zh-TW= ar=ar_AR");
  expectMatches("pt_BR por pob cmn_Hant cmn cmn_Hans deu",
                "pt=por pt-PT=por pt-BR=pt_BR zh=cmn_Hans zh-TW=cmn_Hant de=deu cmn=cmn");
  expectMatches("por pob", "pt-BR=pob");
  expectMatches("no ns de_translit de zh", "nb=no nso=ns deu_Latn=de zho_Hans=zh");
}

}  // namespace
}  // namespace weft::test
