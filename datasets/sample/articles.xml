<?xml version="1.0" encoding="UTF-8"?>
<!-- Invented sample data. No person or organisation in it exists. -->
<articles>
  <article>
    <title>A trial of veltrazine in chronic heart failure</title>
    <author>Elena Marchetti</author>
    <CoiStatement>Elena Marchetti has received research grants from the Northlight Foundation.</CoiStatement>
  </article>
  <article>
    <title>Sleep and recovery after cardiac surgery</title>
    <author>Robert Nakamura</author>
    <CoiStatement>The authors declare no conflict of interest.</CoiStatement>
  </article>
  <article>
    <title>Salt intake in older adults</title>
    <author>Alice Brennan</author>
    <CoiStatement>The authors declare no conflict of interest.</CoiStatement>
  </article>
  <article>
    <title>Home monitoring of blood pressure</title>
    <author>Samuel Adeyemi</author>
    <CoiStatement>Samuel Adeyemi is a consultant for Brightwater Devices. The other authors have nothing to disclose.</CoiStatement>
  </article>
  <article>
    <title>Side effects of veltrazine: a review</title>
    <author>Hannah Weiss</author>
    <CoiStatement>Hannah Weiss has no financial ties to Halden Biotech.</CoiStatement>
  </article>
  <article>
    <title>Walking speed and frailty</title>
    <author>Peter Sandoval</author>
    <CoiStatement>None declared.</CoiStatement>
  </article>
  <article>
    <title>Vitamin D in winter</title>
    <author>Laura Kowalski</author>
    <CoiStatement>We have no known competing financial interests or personal relationships that could have influenced this work.</CoiStatement>
  </article>
  <article>
    <title>Waiting times in rural clinics</title>
    <author>George Tanaka</author>
    <CoiStatement>Not applicable.</CoiStatement>
  </article>
</articles>
