name: convert-units
description: Convert between units of length, mass, volume, area, temperature, time, speed, data, energy, power or pressure. Not currencies.
keywords: [convert, units, metric, imperial, miles, kilograms, celsius, 换算, 单位, 转换]
examples:
  - convert 5 miles to km
  - what is 72°F in Celsius?
  - how many ounces are in 2 kg?
  - 5英里等于多少公里
  - 把100华氏度换算成摄氏度
triggers:
  # In each, a lookahead takes the arguments, and then both units must be on the list that follows.
  # So "convert 5 pounds to euros" is left to the model.
  - '(?:(?:please )?convert |what(?:[''’]?s| is) |how much is )?(?<value>-?\d+(?:\.\d+)?) ?(?=(?<from>.+?) (?:to|in|into) (?<to>.+?)[\s?!.]*$)(?:(?:(?:(?:kilo|centi|milli)?met(?:er|re)|(?:kilo|milli)?gram|(?:milli)?lit(?:er|re)|square (?:met(?:er|re)|mile)|mile|yard|kilo|kg|km|pound|lb|(?:fluid )?ounce|stone|tonne|gallon|quart|pint|cup|(?:tea|table)spoon|acre|hectare|second|minute|hour|day|week|knot|(?:kilo|mega|giga|tera)?byte)s?|inch(?:es)?|(?:square )?f(?:oo|ee)t|[cm]?m|mi|ft|yd|in|m?g|(?:fl )?oz|m?l|gal|tb?sp|mph|km/h|kph|m/s|[kmgt]i?b|psi|bar|kpa|kwh?|hp|kcal|kj|(?:° ?|degrees? )?(?:[cf]|celsius|fahrenheit|kelvin))(?: (?:to|in|into) (?=\S)|(?=[\s?!.]*$))){2}'
  - 'how many (?=(?<to>.+?) (?:are |is |are there )?in (?<value>-?\d+(?:\.\d+)?) ?(?<from>.+?)[\s?!.]*$)(?:(?:(?:(?:kilo|centi|milli)?met(?:er|re)|(?:kilo|milli)?gram|(?:milli)?lit(?:er|re)|square (?:met(?:er|re)|mile)|mile|yard|kilo|kg|km|pound|lb|(?:fluid )?ounce|stone|tonne|gallon|quart|pint|cup|(?:tea|table)spoon|acre|hectare|second|minute|hour|day|week|knot|(?:kilo|mega|giga|tera)?byte)s?|inch(?:es)?|(?:square )?f(?:oo|ee)t|[cm]?m|mi|ft|yd|in|m?g|(?:fl )?oz|m?l|gal|tb?sp|mph|km/h|kph|m/s|[kmgt]i?b|psi|bar|kpa|kwh?|hp|kcal|kj|(?:° ?|degrees? )?(?:[cf]|celsius|fahrenheit|kelvin))(?: (?:are |is |are there )?in -?[\d.]+ ?|(?=[\s?!.]*$))){2}'
  - '请?[把将]?(?<value>-?\d+(?:\.\d+)?) ?(?=(?<from>.+?)(?:等于多少|是多少|(?:换算|转换)[成为])(?<to>.+?)[\s?!.？！。]*$)(?:(?:[毫厘千]?米|公里|英[寸尺里亩]|海里|[毫千]?克|公?斤|吨|磅|盎司|毫?升|加仑|平方(?:米|公里|英尺)|公顷|亩|[摄华]氏度|秒|分钟|小时|天|千[卡焦])(?:等于多少|是多少|(?:换算|转换)[成为]|(?=[\s?!.？！。]*$))){2}'
parameters:
  type: object
  properties:
    value: { type: number }
    from: { type: string }
    to: { type: string }
  required: [value, from, to]
  additionalProperties: false
effect: read
run: { node: main.mjs }
