<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topic [<!ENTITY shop "Tea House">]>
<topic xml:lang="en">
  <title>Visit &shop; &amp; rest</title>
  <p>Pour <b>hot <i>water</i></b> on the
    leaves<fn>Not too hot.</fn>, and run <codeph>brew</codeph>.<!-- later --><ul><li>Green</li></ul></p>
  <lines xml:space="preserve">One
two&#10;three</lines>
  <summary><![CDATA[Tea <b>and</b> cake]]></summary>
  <name translate="no">Sencha</name><?page break?>
</topic>
