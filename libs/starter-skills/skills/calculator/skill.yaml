name: calculator
description: Work out an arithmetic expression exactly, with percentages, powers, roots, logarithms and trigonometry.
keywords: [calculate, math, arithmetic, percent, multiply, divide, square root, 计算, 算术, 百分比]
examples:
  - what is 17*23
  - 15% of 80
  - split a bill of 184.50 between 6 people
  - what is the square root of 2?
  - 计算 (3+5)*12
  - 123乘以456等于多少
triggers:
  # Numbers joined by operators. A date, a telephone number and an idiom such as 24/7 only look like that.
  - '(?:what(?:[''’]?s| is) |how much is |(?:please )?(?:calculate|compute) |请?(?:计算|算一下) ?|(?=.*(?:[*×÷^%=加减乘除等]|\d ?\+| [-/] |times|plus|minus|divided|percent|sqrt)))(?!\d+([-/])\d+\1\d+[\s?!.]*$|(?:24/7|9/11|50/50)[\s?!.]*$|\+\d|0x)(?<expression>(?:-?(?:sqrt)?[(（] ?)*-?(?:\d+(?:,\d{3})*(?:\.\d+)?|\.\d+|pi)(?:%| percent)?(?: ?[)）])*(?: ?(?:[-+*/×÷^%x]|\*\*|plus|minus|times|multiplied by|divided by|mod|to the power of|(?<=%|percent) of|加上?|减去?|乘以?|除以) ?(?:-?(?:sqrt)?[(（] ?)*-?(?:\d+(?:,\d{3})*(?:\.\d+)?|\.\d+|pi)(?:%| percent)?(?: ?[)）])*)+)(?: ?=| ?(?:等于|是)(?:多少|几))?'
  - '(?:what(?:[''’]?s| is) |calculate |compute )?(?<expression>(?:the )?square root of \d+(?:\.\d+)?|sqrt ?\(\d+(?:\.\d+)?\)|\d+(?:\.\d+)? (?:squared|cubed))'
parameters:
  type: object
  properties:
    expression:
      {
        type: string,
        minLength: 1,
        maxLength: 1000,
        description: 'Such as (2+3)^2, 15% of 80 or sin(30 deg)',
      }
  required: [expression]
  additionalProperties: false
effect: read
run: { node: main.mjs }
