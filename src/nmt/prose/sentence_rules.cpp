#include "prose/sentence_rules.h"

#include <map>

#include "prose/words.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

using enum SentenceRules::Class;

struct WordList {
  /// An empty one stands for every language.
  std::string_view languages;
  SentenceRules::Class kind;
  std::string_view words;
};

// Single letters and forms such as U.S. need no entry: they are read as initials.
constexpr WordList kWordLists[] = {
    {"", title, "Dr Prof Mr Mrs Ms vs cf ca"},
    {"", counter, "No Nr Art Fig Vol Tab Tel pp Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec"},
    {"", closing, "etc Inc Ltd Co Corp Jr al"},
    {"en", title,
     "Messrs Drs Mx Rev Hon Gen Col Capt Cpt Lt Sgt Maj Adm Cmdr Gov Sen Rep Pres Supt Det Insp Fr "
     "Mt Ft e.g i.e viz approx incl excl esp"},
    {"en", counter,
     "no Nos Figs fig vol Ch ch Chap Sec sec Eq eq Ref ref para ext Ext est Est min max Apt Ste Rm "
     "Op Mon Tue Tues Wed Thu Thur Thurs Fri Sat Sun"},
    {"en", closing,
     "a.m p.m Sr Bros Ave Blvd Dept dept Univ Assn govt misc lbs oz Calif Fla Mass Penn Esq"},
    {"en", starter,
     "I You He She It We They The A An This That These Those There Here My Your His Her Its Our "
     "Their What Who Why How When Where Which But And Or So Yet However Then Now Also Still If As "
     "At In On For From To With Without After Before Since While Although Though Because Once Some "
     "Many Most All Both Each Every No Not Nothing Nobody None Everyone Everything Someone "
     "Something One Is Are Was Were Do Does Did Have Has Can Could Would Should Please Let Thanks "
     "Thank Yes Today Yesterday Tomorrow Meanwhile Later Instead Only Just Such Other Another "
     "People See Come Go Take Bring Call Use Try Click Mr Mrs Ms Dr"},
    {"en", sequel,
     "Monday Tuesday Wednesday Thursday Friday Saturday Sunday January February March April May "
     "June July August September October November December Eastern Central Pacific President "
     "Chairman Chief Director Vice Board"},
    {"en", label,
     "plan vitamin option type class grade group appendix annex section part figure table exhibit "
     "point gate block building level drive column hepatitis letter key size series model"},
    {"de", title,
     "Hr Hrn Fr Frl Dipl Ing med bzw vgl Vgl z.B d.h u.a evtl ggf inkl exkl zzgl sog bspw geb gem "
     "bzgl insb einschl allg ehem engl Mio Mrd"},
    {"de", counter, "Abs Abb Kap Bd Ziff Anm Az Rn Str Okt Dez max mind Mo Di Mi Do Sa"},
    {"de", closing, "usw Jh Chr Std Min"},
    {"de", starter,
     "Ich Du Er Sie Es Wir Ihr Der Die Das Den Dem Ein Eine Dies Diese Dieser Aber Und Doch Dann "
     "Danach Auch Am Im In Mit Nach Wenn Als Was Wer Wie Warum Man Da Dort Hier Heute Bitte"},
    {"de", sequel,
     "Januar Jänner Februar März April Mai Juni Juli August September Oktober November Dezember "
     "Jahrhundert Jahrhunderts Stock Platz Auflage Klasse Liga Bundesliga Geburtstag Mal"},
    {"de", article,
     "der die das den dem des am im vom zum zur beim ins ans ein eine einem einen einer sein seine "
     "seinem seinen seiner ihr ihre ihrem ihren ihrer mein meinem meinen unser unserem jeder "
     "jeden"},
    {"de", label, "plan vitamin typ klasse gruppe anhang teil punkt"},
    {"fr", title, "M MM Mme Mmes Mlle Mgr Me Ste av bd env ex"},
    {"fr", starter, "Je Tu Il Elle On Nous Vous Ils Elles Le La Les Un Une Ce Cette Mais Et En"},
    {"es pt ca gl", title, "Sr Sra Srta Sres Dra Dña Ud Uds Lic Av Avda Profa Exmo aprox ej"},
    {"es pt ca gl", counter, "pág págs núm art cap"},
    {"es pt", starter, "El La Los Las Un Una Yo Él Ella Es Pero En Eu Ele Ela Os Um Uma Mas Não"},
    {"it", title, "Sig Sig.ra Dott Dott.ssa Avv Ing Arch Egr"},
    {"it", starter, "Il Lo La Gli Le Un Una Io Lui Lei Noi Ma Non Questo"},
    {"nl", title, "dhr mevr mw dr prof drs ir bijv o.a resp"},
    {"nl", starter, "Ik Hij Zij Wij We Het Een Dit Dat Maar"},
    {"pl cs sk", title, "dr prof mgr inż ul św np tzw tzn m.in ok Ing Mgr např tzv resp"},
    {"sv da nb", title, "t.ex bl.a f.eks dvs"},
    {"ru uk bg", title, "ул им проф акад т.е т.к напр тов вул"},
    {"ru uk bg", counter, "стр рис см ст кв"},
    {"ru uk bg", closing, "др руб тыс млн млрд гг"},
    {"ru", starter, "Я Ты Он Она Оно Мы Вы Они Это Но В На Там Потом"},
    {"el", title, "κ π.χ δηλ Δρ"},
    {"hi mr", title, "डॉ प्रो श्री"},
};

}  // namespace

const SentenceRules& SentenceRules::of(std::string_view language) {
  static const std::map<std::string_view, SentenceRules> all = [] {
    std::map<std::string_view, SentenceRules> rules{{"", {}}};
    for (const WordList& list : kWordLists) {
      for (const std::string_view code : splitAt(list.languages, ' ')) rules[code];
    }
    for (auto& [code, own] : rules) {
      for (const WordList& list : kWordLists) {
        if (!list.languages.empty() && list.languages.find(code) == std::string_view::npos)
          continue;
        for (const std::string_view word : splitAt(list.words, ' ')) {
          own.spelt_[std::string(word)] |= list.kind;
          own.folded_[caseFolded(word)] |= list.kind;
        }
      }
    }
    return rules;
  }();
  const auto own = all.find(language);
  return own == all.end() ? all.at("") : own->second;
}

unsigned SentenceRules::classesOf(std::string_view word, bool ignoresCase) const {
  const auto& table = ignoresCase ? folded_ : spelt_;
  const auto found = table.find(ignoresCase ? caseFolded(word) : std::string(word));
  return found == table.end() ? 0 : found->second;
}

}  // namespace weft::nmt
