const INCH = 0.0254;
const FOOT = 12 * INCH;
const MILE = 5280 * FOOT;
const POUND = 0.45359237;
const GALLON = 231 * INCH ** 3 * 1000;
const POUND_FORCE = POUND * 9.80665;
const DAY = 86_400;

/**
 * By quantity: each unit's names, of which the first is shown; its size in the quantity's base unit; and, for
 * a scale that does not start at nothing, how many of its own steps its zero lies above the base's.
 * Plurals and the "-re" spellings need no entry.
 * @type {Record<string, [names: string, size: number, zero?: number][]>}
 */
export const UNITS = {
  length: [
    ['nm, nanometer, 纳米', 1e-9],
    ['μm, um, micrometer, micron, 微米', 1e-6],
    ['mm, millimeter, 毫米', 0.001],
    ['cm, centimeter, 厘米', 0.01],
    ['m, meter, 米', 1],
    ['km, kilometer, 公里, 千米', 1000],
    ['in, inch, 英寸', INCH],
    ['ft, foot, feet, 英尺', FOOT],
    ['yd, yard, 码', 3 * FOOT],
    ['mi, mile, 英里', MILE],
    ['nmi, nautical mile, 海里', 1852],
    ['里, li', 500],
    ['au, astronomical unit', 149_597_870_700],
    ['ly, light year, 光年', 299_792_458 * 365.25 * DAY],
  ],
  mass: [
    ['μg, ug, mcg, microgram, 微克', 1e-9],
    ['mg, milligram, 毫克', 1e-6],
    ['g, gram, 克', 0.001],
    ['kg, kilogram, kilo, 公斤, 千克', 1],
    ['t, tonne, metric ton, 吨', 1000],
    ['oz, ounce, 盎司', POUND / 16],
    ['troy oz, troy ounce', 0.0311034768],
    ['lb, pound, 磅', POUND],
    ['st, stone', 14 * POUND],
    ['US ton, short ton', 2000 * POUND],
    ['UK ton, long ton', 2240 * POUND],
    ['斤, jin', 0.5],
    ['两, liang', 0.05],
  ],
  volume: [
    ['mL, milliliter, cc, cm3, 毫升', 0.001],
    ['cL, centiliter', 0.01],
    ['dL, deciliter', 0.1],
    ['L, liter, 升', 1],
    ['m³, cubic meter, 立方米', 1000],
    ['in³, cubic inch', INCH ** 3 * 1000],
    ['ft³, cubic foot, cubic feet', FOOT ** 3 * 1000],
    ['US tsp, tsp, teaspoon', GALLON / 768],
    ['US tbsp, tbsp, tablespoon', GALLON / 256],
    ['US fl oz, fl oz, fluid ounce, oz, ounce', GALLON / 128],
    ['US cup, cup', GALLON / 16],
    ['US pt, pt, pint, us pint, 品脱', GALLON / 8],
    ['US qt, qt, quart', GALLON / 4],
    ['US gal, gal, gallon, us gallon, 加仑', GALLON],
    ['UK pt, uk pint, imperial pint', 4.54609 / 8],
    ['UK gal, uk gallon, imperial gallon', 4.54609],
  ],
  area: [
    ['cm², square centimeter, 平方厘米', 1e-4],
    ['m², sqm, sq m, square meter, 平方米', 1],
    ['km², sq km, square kilometer, 平方公里, 平方千米', 1e6],
    ['in², sq in, square inch', INCH ** 2],
    ['ft², sqft, sq ft, square foot, square feet, 平方英尺', FOOT ** 2],
    ['mi², sq mi, square mile', MILE ** 2],
    ['ha, hectare, 公顷', 10_000],
    ['acre, 英亩', 43_560 * FOOT ** 2],
    ['亩, mu', 10_000 / 15],
  ],
  temperature: [
    ['K, kelvin, 开尔文', 1],
    ['°C, c, celsius, centigrade, 摄氏度', 1, 273.15],
    ['°F, f, fahrenheit, 华氏度', 5 / 9, 459.67],
  ],
  time: [
    ['ms, millisecond, 毫秒', 0.001],
    ['s, sec, second, 秒', 1],
    ['min, minute, 分钟', 60],
    ['h, hr, hour, 小时', 3600],
    ['d, day, 天', DAY],
    ['wk, week, 周, 星期', 7 * DAY],
    ['yr (365.25 days), yr, year, 年', 365.25 * DAY],
  ],
  speed: [
    ['m/s, meter per second, meters per second, 米每秒', 1],
    ['km/h, kph, kmh, kilometer per hour, kilometers per hour, 公里每小时', 1000 / 3600],
    ['mph, mi/h, mile per hour, miles per hour, 英里每小时', MILE / 3600],
    ['ft/s, feet per second', FOOT],
    ['kn, knot, 节', 1852 / 3600],
  ],
  data: [
    ['bit, b, 比特', 1 / 8],
    ['kbit, Kb, kilobit', 1e3 / 8],
    ['Mbit, Mb, megabit', 1e6 / 8],
    ['Gbit, Gb, gigabit', 1e9 / 8],
    ['B, byte, 字节', 1],
    ['kB, KB, kb, kilobyte', 1e3],
    ['MB, mb, megabyte', 1e6],
    ['GB, gb, gigabyte', 1e9],
    ['TB, terabyte', 1e12],
    ['KiB, kibibyte', 2 ** 10],
    ['MiB, mebibyte', 2 ** 20],
    ['GiB, gibibyte', 2 ** 30],
    ['TiB, tebibyte', 2 ** 40],
  ],
  energy: [
    ['J, joule, 焦耳', 1],
    ['kJ, kilojoule, 千焦', 1000],
    ['cal, calorie, 卡', 4.184],
    ['kcal, Cal, kilocalorie, 千卡, 大卡', 4184],
    ['Wh, watt hour', 3600],
    ['kWh, kilowatt hour, 千瓦时', 3.6e6],
    ['BTU', 1055.05585262],
  ],
  power: [
    ['mW, milliwatt', 0.001],
    ['W, watt, 瓦', 1],
    ['kW, kilowatt, 千瓦', 1000],
    ['MW, megawatt', 1e6],
    ['hp, horsepower', 550 * FOOT * POUND_FORCE],
    ['PS, metric horsepower, 马力', 75 * 9.80665],
  ],
  pressure: [
    ['Pa, pascal, 帕', 1],
    ['hPa, mbar, millibar, 百帕', 100],
    ['kPa, kilopascal, 千帕', 1000],
    ['MPa, megapascal, 兆帕', 1e6],
    ['bar, 巴', 1e5],
    ['atm, atmosphere, 大气压', 101_325],
    ['psi', POUND_FORCE / INCH ** 2],
    ['mmHg, 毫米汞柱', 133.322387415],
  ],
  angle: [
    ['rad, radian, 弧度', 1],
    ['°, deg, degree, 度', Math.PI / 180],
  ],
};
