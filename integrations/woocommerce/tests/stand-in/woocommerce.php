<?php
/**
 * WooCommerce's objects, as bags of values. A getter that a test has given no value for is an error.
 */

const WC_VERSION = '10.9.1';

class WC_Data {
	public array $meta = array();

	public function __construct( public array $values ) {}

	public function __call( $method, $arguments ) {
		$name  = substr( $method, strlen( 'get_' ) );
		$value = array_key_exists( $name, $this->values ) ? $this->values[ $name ] : throw new Error( "No $method()" );
		return $value instanceof Closure ? $value( ...$arguments ) : $value;
	}

	public function get_meta( $key ) {
		return $this->meta[ $key ] ?? '';
	}

	public function update_meta_data( $key, $value ) {
		$this->meta[ $key ] = $value;
	}

	public function get_meta_data() {
		return array_map( fn( $key, $value ) => new WC_Meta_Data( $key, $key, $value ), array_keys( $this->meta ), $this->meta );
	}
}

class WC_Meta_Data {
	public function __construct( public $id, public $key, public $value ) {}

	public function get_data() {
		return get_object_vars( $this );
	}
}

class WC_Order extends WC_Data {
	public function has_status( $status ) {
		return $this->get_status() === $status;
	}
}

class WC_Order_Refund extends WC_Data {}
class WC_Order_Item_Product extends WC_Data {}
class WC_Product extends WC_Data {}

class OrderUtil {
	public static function custom_orders_table_usage_is_enabled() {
		return false;
	}
}

class_alias( OrderUtil::class, 'Automattic\WooCommerce\Utilities\OrderUtil' );

function wc_get_order( $id ) {
	return Shop::$orders[ $id ] ?? false;
}

function wc_get_product( $id ) {
	return Shop::$products[ $id ] ?? false;
}

function wc_get_price_decimals() {
	return 2;
}

function wc_format_decimal( $amount, $places ) {
	return number_format( $amount, $places, '.', '' );
}

function wc_get_logger() {
	return new class() {
		public function error( $message ) {
			Shop::$log[] = $message;
		}
	};
}

function wc_clean( $text ) {
	return trim( strip_tags( $text ) );
}
