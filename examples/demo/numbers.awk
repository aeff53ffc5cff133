# Prints `count` different numbers below a million as "English words<TAB>German words".

function english(n,    head) {
  if (n < 20) return EN[n]
  if (n < 100) return EN_TENS[int(n / 10)] (n % 10 ? "-" EN[n % 10] : "")
  head = n < 1000 ? 100 : 1000
  return english(int(n / head)) (head == 100 ? " hundred" : " thousand") \
         (n % head ? " " english(n % head) : "")
}

# "ein" becomes "eins" only at the very end.
function german(n,    head) {
  if (n < 20) return DE[n]
  if (n < 100) return (n % 10 ? DE[n % 10] "und" : "") DE_TENS[int(n / 10)]
  head = n < 1000 ? 100 : 1000
  return german(int(n / head)) (head == 100 ? "hundert" : "tausend") \
         (n % head ? german(n % head) : "")
}

# Awks differ in rand(), and every machine should get the same text.
function draw(below) {
  seed = seed * 48271 % 2147483647
  return seed % below
}

BEGIN {
  split("one two three four five six seven eight nine ten eleven twelve thirteen fourteen " \
        "fifteen sixteen seventeen eighteen nineteen", EN)
  split("ten twenty thirty forty fifty sixty seventy eighty ninety", EN_TENS)
  split("ein zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn vierzehn " \
        "fünfzehn sechzehn siebzehn achtzehn neunzehn", DE)
  split("zehn zwanzig dreißig vierzig fünfzig sechzig siebzig achtzig neunzig", DE_TENS)
  seed = 2024
  while (made < count) {
    n = 1 + draw(10 ^ (4 + draw(3)) - 1)
    if (n in seen) continue
    seen[n]
    made++
    print english(n) "\t" german(n) (n % 100 == 1 ? "s" : "")
  }
}
